#include "Runtime/Drivers/CudaLike/CudaLike.h"

#include "Runtime/Drivers/CudaLike/Stream.h"
#include "Runtime/Drivers/Gpu/GpuStream.h"

namespace heddle::detail {
namespace {

/// CU_STREAM_LEGACY and hipStreamLegacy, which are other names for the null stream.
constexpr intptr_t legacy_stream = 1;

/// The named chip whose code the device runs, or a copy of it with the device's lower limits.
/// Code is compiled against these limits, and checks them before it writes anything.
Target target_of(const Vendor &api, int device) {
  const Chip &named = api.chip_of(device);
  auto reported = [&](int attribute) {
    int value = 0;
    api.check(api.device_attribute(&value, attribute, device));
    return int64_t(unsigned(value));
  };
  if (int64_t threads = reported(api.max_threads); threads < max_block_threads)
    unavailable("it allows ", threads, " threads in a block, but Heddle needs ", max_block_threads);

  Chip chip = named;
  bool is_lower = false;
  auto lower = [&](int64_t &limit, int attribute) {
    int64_t actual = reported(attribute);
    is_lower |= actual < limit;
    limit = std::min(limit, actual);
  };
  const int by_axis[] = {api.max_blocks_x,  api.max_blocks_y,  api.max_blocks_z,
                         api.max_threads_x, api.max_threads_y, api.max_threads_z};
  for (size_t axis = 0; axis < std::size(by_axis); ++axis)
    lower(chip.limits.extents[axis], by_axis[axis]);
  lower(chip.limits.shared_bytes, api.max_shared);
  return is_lower ? (new Chip(chip))->target() : named.target();
}

class CudaLikeGpu final : public Gpu {
public:
  /// It takes no context yet, since that costs the device's memory.
  CudaLikeGpu(const GpuPlatform &platform, int ordinal, const Vendor &api, int device)
      : Gpu(platform, ordinal, target_of(api, device)), api_(api), device_(device) {}

  Resource try_allocate(const GpuScope &scope, int64_t bytes, bool is_pinned) const override {
    GpuHandle data = nullptr;
    // Pinned memory is coherent, so that a running kernel sees the host set its stop flag.
    Status status = is_pinned ? api_.allocate_pinned(&data, bytes, api_.portable | api_.coherent)
                              : api_.allocate(&data, bytes);
    if (status.code == api_.out_of_memory) return nullptr;
    api_.check(scope, status);
    return own({data, releasing(is_pinned ? api_.free_pinned : api_.free)});
  }

  bool may_hold(const void *data, std::source_location at) const override {
    GpuScope scope(*this, at);
    int owner = -1;
    Status status = api_.pointer_attribute(&owner, api_.pointer_device, data);
    if (status.code == api_.invalid_value) return false; // The driver did not allocate it.
    api_.check(scope, status);
    return owner == ordinal;
  }

  std::unique_ptr<CommandQueue> create_command_queue(const GpuScope &scope) const override {
    // A blocking stream follows the default stream, where the application's plain copies run.
    GpuHandle stream = nullptr;
    api_.check(scope, api_.create_stream(&stream, api_.blocking_stream));
    return make_vendor_stream(api_, own({stream, releasing(api_.destroy_stream)}), stream);
  }

  std::shared_ptr<StreamState> wrap_stream(void *native, std::source_location at) const override {
    GpuScope scope(*this, at);
    // Some versions of HIP take hipStreamLegacy for the address of a stream, and crash.
    GpuHandle stream = reinterpret_cast<intptr_t>(native) == legacy_stream ? nullptr : native;
    if (reinterpret_cast<intptr_t>(stream) == api_.per_thread_stream)
      scope.refuse("the per-thread stream cannot be wrapped, since each thread has another");
    bool is_own = false;
    api_.check(scope, api_.owns_stream(&is_own, stream, context_, device_));
    if (!is_own)
      scope.refuse("the stream cannot be wrapped: it belongs to another device or context");
    Resource borrowed(Resource(), stream);
    return create_gpu_stream(make_queue(make_vendor_stream(api_, borrowed, native)), true);
  }

  LoadedImage load_image(const GpuScope &scope, const std::shared_ptr<const DeviceImage> &image,
                         const DriverCache *) const override {
    GpuHandle module = nullptr;
    std::string log;
    if (Status status = api_.load_module(&module, image->bytes, &log); status.failed())
      scope.refuse(concat(api_.describe(status), log.empty() ? "" : ": ", log));
    // HIP may read the image for as long as the module is loaded.
    LoadedImage loaded{own({module, releasing(api_.unload_module), image})};

    int max_shared = int(Chip::of(target).limits.shared_bytes);
    for (const DeviceImage::Kernel &kernel : image->kernels) {
      GpuHandle &function = loaded.functions.emplace_back();
      api_.check(scope, api_.find_function(&function, module, kernel.symbol.c_str()));
      if (kernel.has_dynamic_shared)
        api_.check(scope, api_.allow_dynamic_shared(function, max_shared));
    }
    return loaded;
  }

  ThreadState enter(const GpuScope &scope) const override {
    if (!has_context_) {
      std::lock_guard lock(context_mutex_);
      if (!has_context_) api_.check(scope, api_.open_context(&context_, device_));
      has_context_ = true;
    }
    int previous_device = 0, capture_mode = api_.relaxed_capture;
    api_.check(scope, api_.enter(context_, device_, &previous_device));
    // In the default mode, work on one stream would spoil a graph that another is capturing.
    if (Status status = api_.exchange_capture_mode(&capture_mode); status.failed()) {
      (void)api_.leave(device_, previous_device);
      api_.check(scope, status);
    }
    return {previous_device, capture_mode};
  }

  void leave(ThreadState saved) const noexcept override {
    auto [previous_device, capture_mode] = saved;
    (void)api_.exchange_capture_mode(&capture_mode);
    (void)api_.leave(device_, previous_device);
  }

  bool can_wait_for(const Gpu &other) const override { return &other.platform == &platform; }
  bool sees_pinned_memory() const override { return true; }

private:
  const Vendor &api_;
  const int device_; ///< The driver's handle.
  mutable std::atomic<bool> has_context_ = false;
  mutable std::mutex context_mutex_;
  mutable GpuHandle context_ = nullptr;
};

} // namespace

void CudaLikePlatform::start() {
  api_ = load_();
  api_->check(api_->init(0));
}

int CudaLikePlatform::device_count() const {
  int count = 0;
  api_->check(api_->device_count(&count));
  return count;
}

std::unique_ptr<Gpu> CudaLikePlatform::create_device(int ordinal) const {
  int device = 0;
  api_->check(api_->device_at(&device, ordinal));
  return std::make_unique<CudaLikeGpu>(*this, ordinal, *api_, device);
}

std::optional<std::string> CudaLikePlatform::device_for(DLDevice device, const void *data) {
  if (device.device_type == types_.pinned) return "cpu";
  if (device.device_type != types_.managed) return GpuPlatform::device_for(device, data);
  // DLPack gives managed memory the `device_id` 0, whichever GPU it belongs to, so ask the driver.
  int ordinal = 0;
  bool is_known = data && !present_names().empty() &&
                  !api_->pointer_attribute(&ordinal, api_->pointer_device, data).failed();
  return name_of(is_known ? ordinal : 0);
}

} // namespace heddle::detail
