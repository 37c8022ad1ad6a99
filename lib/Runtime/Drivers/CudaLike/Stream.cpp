#include "Runtime/Drivers/CudaLike/Stream.h"

#include "Runtime/Drivers/Gpu/Gpu.h"

namespace heddle::detail {
namespace {

void *as_pointer(int constant) { return reinterpret_cast<void *>(intptr_t(constant)); }

struct VendorStream final : CommandQueue {
  VendorStream(const Vendor &api, Resource stream, GpuHandle native_handle)
      : api(api), stream(std::move(stream)), native_handle(native_handle) {}

  void copy(const GpuScope &scope, const Transfer &transfer) override {
    const auto &call = transfer.kind == Transfer::Kind::FromHost ? api.upload
                       : transfer.kind == Transfer::Kind::ToHost ? api.download
                                                                 : api.copy;
    api.check(scope, call(transfer.to, transfer.from, transfer.bytes, stream.get()));
  }

  void clear(const GpuScope &scope, void *data, int64_t bytes) override {
    api.check(scope, api.fill(data, 0, bytes, stream.get()));
  }

  // Kernels take plain addresses, so the parameters' kinds make no difference here.
  void launch(const GpuScope &scope, const KernelLaunch &launch) override {
    const auto &[kernel, function, extents, shared_bytes, parameters, stop] = launch;
    size_t size = parameters.size_bytes();
    void *list[] = {as_pointer(api.parameters_follow), const_cast<uint64_t *>(parameters.data()),
                    as_pointer(api.size_follows), &size, as_pointer(api.end_of_list)};
    Status status =
        api.launch(function, extents[0], extents[1], extents[2], extents[3], extents[4], extents[5],
                   shared_bytes, stream.get(), nullptr, size != 0 ? list : nullptr);
    if (status.failed()) scope.refuse(kernel.location, api.describe(status));
  }

  void finish(const GpuScope &scope) override {
    api.check(scope, api.synchronize_stream(stream.get()));
  }

  std::shared_ptr<Fence> create_fence(const GpuScope &, bool is_timed) override;
  void *native() const override { return native_handle; }

  bool is_capturing(const GpuScope &scope) const override {
    int status = api.not_capturing;
    api.check(scope, api.capture_status(stream.get(), &status));
    return status != api.not_capturing;
  }

  const Vendor &api;
  const Resource stream;
  const GpuHandle native_handle;
};

class VendorEvent final : public Fence {
public:
  VendorEvent(const GpuScope &scope, const VendorStream &queue, bool is_timed)
      : gpu_(scope.gpu), api_(queue.api), stream_(queue.stream) {
    api_.check(scope, api_.create_event(&event_, is_timed ? api_.timed_event : api_.untimed_event));
  }
  VendorEvent(const VendorEvent &) = delete;
  // HIP's events point at the stream that they were recorded on, so the stream must outlive them.
  ~VendorEvent() override { gpu_.release({event_, releasing(api_.destroy_event), stream_}); }

  void record(const GpuScope &scope) override {
    api_.check(scope, api_.record_event(event_, stream_.get()));
  }

  bool is_reached(const GpuScope &scope) const override {
    Status status = api_.query_event(event_);
    if (status.code == api_.not_ready) return false;
    api_.check(scope, status);
    return true;
  }

  void wait(const GpuScope &scope) const override {
    api_.check(scope, api_.synchronize_event(event_));
  }

  void hold_back(const GpuScope &scope, CommandQueue &queue) const override {
    GpuHandle waiting = static_cast<VendorStream &>(queue).stream.get();
    api_.check(scope, api_.wait_for_event(waiting, event_, 0));
  }

  double seconds_since(const GpuScope &scope, const Fence &start) const override {
    float milliseconds = 0;
    GpuHandle from = static_cast<const VendorEvent &>(start).event_;
    api_.check(scope, api_.elapsed_milliseconds(&milliseconds, from, event_));
    return milliseconds / 1e3;
  }

private:
  const Gpu &gpu_;
  const Vendor &api_;
  Resource stream_;
  GpuHandle event_ = nullptr;
};

std::shared_ptr<Fence> VendorStream::create_fence(const GpuScope &scope, bool is_timed) {
  return std::make_shared<VendorEvent>(scope, *this, is_timed);
}

} // namespace

std::unique_ptr<CommandQueue> make_vendor_stream(const Vendor &api, Resource stream,
                                                 GpuHandle native) {
  return std::make_unique<VendorStream>(api, std::move(stream), native);
}

} // namespace heddle::detail
