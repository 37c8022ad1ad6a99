// A Gpu as an AddressSpace.
#include "Runtime/Drivers/CudaLike/GpuQueue.h"

#include <algorithm>

namespace heddle::detail {

Resource Gpu::acquire(const Scope &scope, const DriverCall<GpuHandle> &release,
                      const std::function<Status(GpuHandle *)> &allocation) const {
  empty_trash();
  GpuHandle data = nullptr;
  Status status = allocation(&data);
  if (status.code == api.out_of_memory) {
    // The queues hold memory that only their work needs, or that nothing does.
    drop_spares();
    for (const auto &queue : queues()) queue->drain(scope);
    status = allocation(&data);
  }
  if (status.code == api.out_of_memory) return nullptr;
  scope.check(status);
  return own(data, release);
}

Resource Gpu::allocate(int64_t bytes, std::source_location at) const {
  return acquire(Scope(*this, at), api.free,
                 [&](GpuHandle *data) { return api.allocate(data, std::max<int64_t>(bytes, 1)); });
}

Resource Gpu::allocate_pinned(int64_t bytes, std::source_location at) const {
  return acquire(Scope(*this, at), api.free_pinned, [&](GpuHandle *data) {
    return api.allocate_pinned(data, std::max<int64_t>(bytes, 1), api.portable);
  });
}

bool Gpu::may_hold(const void *data, std::source_location at) const {
  Scope scope(*this, at);
  int ordinal = -1;
  Status status = api.pointer_attribute(&ordinal, api.pointer_device, data);
  if (status.code == api.invalid_value) return false; // the driver has never heard of it
  scope.check(status);
  return ordinal == ordinal_;
}

void Gpu::clear(void *data, int64_t bytes, std::source_location at) const {
  if (bytes == 0) return;
  Scope scope(*this, at);
  run(scope, [&](GpuQueue &queue) { scope.check(api.fill(data, 0, bytes, queue.stream())); });
}

void Gpu::copy(const Transfer &transfer, std::source_location at) const {
  Scope scope(*this, at);
  run(scope, [&](GpuQueue &queue) { scope.enqueue(transfer, queue.stream()); });
}

void Gpu::Scope::enqueue(const Transfer &transfer, GpuHandle stream) const {
  if (transfer.bytes == 0) return;
  const auto &call = transfer.kind == Transfer::Kind::FromHost ? api.upload
                     : transfer.kind == Transfer::Kind::ToHost ? api.download
                                                               : api.copy;
  check(call(transfer.to, transfer.from, transfer.bytes, stream));
}

} // namespace heddle::detail
