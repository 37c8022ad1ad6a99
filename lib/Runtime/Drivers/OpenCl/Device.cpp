#include "Runtime/Drivers/OpenCl/Device.h"

#include "Runtime/Drivers/Gpu/GpuStream.h"
#include "Runtime/Drivers/OpenCl/FinishAtExit.h"
#include "Runtime/Drivers/OpenCl/KeepSignalHandlers.h"
#include "Runtime/Drivers/OpenCl/Program.h"
#include "Runtime/Drivers/OpenCl/Queue.h"

namespace heddle::detail::cl {

Device::Device(const GpuPlatform &platform, int ordinal, const Api &api, NativeDevice native,
               Traits traits, std::string_view suffix)
    : DeviceDescription(api, native.device, std::move(traits)),
      Gpu(platform, ordinal, chip.target(), suffix), context_(native.context) {}

Gpu::ThreadState Device::enter(const GpuScope &scope) const {
  if (default_queue_) return {};
  std::lock_guard lock(start_mutex_);
  KeepSignalHandlers handlers;
  const intptr_t properties[] = {context_platform, reinterpret_cast<intptr_t>(traits.platform), 0};
  if (!context_)
    context_ = Checked(scope).create(api.create_context, properties, 1U, &id, nullptr, nullptr);
  if (!mapping_queue_) mapping_queue_ = create_queue(scope);
  if (default_queue_) return {};
  default_queue_ = create_queue(scope);
  finish_at_exit(*this);
  return {};
}

NativeDevice Device::native(std::source_location at) const {
  GpuScope scope(*this, at);
  return {context(), id};
}

Resource Device::try_allocate(const GpuScope &scope, int64_t bytes, bool is_pinned) const {
  if (bytes > traits.buffer_bytes) return nullptr;
  // An atomic on a narrow element works on the whole word around it.
  size_t padded = (bytes + 3) / 4 * 4;
  int status = 0;
  Handle buffer = api.create_buffer(
      context(), mem_read_write | (is_pinned ? mem_alloc_host_ptr : 0), padded, nullptr, &status);
  if (status == mem_object_allocation_failure || status == out_of_resources ||
      status == out_of_host_memory)
    return nullptr;
  Checked(scope).check(api.create_buffer.name, status);
  if (!is_pinned) return give_addresses(buffer, bytes);
  return map_for_good(scope, own({buffer, releasing(api.release_buffer)}), bytes);
}

Resource Device::give_addresses(Handle buffer, int64_t bytes) const {
  Resource held = own({buffer, releasing(api.release_buffer)});
  return own({addresses_.add(buffer, bytes), [this](void *first) { addresses_.remove(first); },
              std::move(held)});
}

/// OpenCL has no call to pin memory, but drivers pin a buffer that they allocate on the host.
Resource Device::map_for_good(const GpuScope &scope, Resource buffer, int64_t bytes) const {
  void *data =
      Checked(scope).create(api.map, mapping_queue_, buffer.get(), 1U, map_read | map_write,
                            size_t(0), size_t(bytes), 0U, nullptr, nullptr);
  auto unmap = [this, handle = buffer.get()](void *mapped) {
    api.unmap(mapping_queue_, handle, mapped, 0, nullptr, nullptr);
    api.finish(mapping_queue_);
  };
  return own({data, unmap, std::move(buffer)});
}

Addresses::Place Device::place_of(const GpuScope &scope, const void *address) const {
  if (std::optional<Addresses::Place> place = addresses_.find(address)) return *place;
  scope.refuse("an array's address is in none of the device's buffers; its tensor may have been "
               "dropped");
}

bool Device::may_hold(const void *data, std::source_location at) const {
  GpuScope scope(*this, at);
  return buffer_around(data).has_value();
}

std::optional<AddressRange> Device::buffer_around(const void *data) const {
  std::optional<Addresses::Place> place = addresses_.find(data);
  return place && place->buffer ? std::optional(place->range) : std::nullopt;
}

NativeBuffer Device::export_buffer(void *data, std::source_location at) const {
  if (!data) return {};
  Addresses::Place place = place_of(GpuScope(*this, at), data);
  return {place.buffer, int64_t(place.offset)};
}

ImportedBuffer Device::import_buffer(void *handle, std::source_location at) const {
  GpuScope scope(*this, at);
  Checked checked(scope);
  // The driver would crash on one of our own addresses, so that is borrowed as on any device.
  if (Addresses::is_made_up(handle)) return Gpu::import_buffer(handle, at);
  if (checked.value<Handle>(api.buffer_info, handle, mem_context) != context())
    scope.refuse("the buffer belongs to another context; give that to Device::wrap");
  if (checked.value<unsigned>(api.buffer_info, handle, mem_type) != mem_object_buffer)
    scope.refuse("the cl_mem is not a buffer");
  auto flags = checked.value<uint64_t>(api.buffer_info, handle, mem_flags);
  if (flags & mem_write_only)
    scope.refuse("the buffer is CL_MEM_WRITE_ONLY, but a kernel may read its outputs");

  // A sub-buffer gets its parent's addresses, so that a call sees which arguments overlap.
  auto *parent = checked.value<Handle>(api.buffer_info, handle, mem_associated_memobject);
  Handle whole = parent ? parent : handle;
  auto offset = checked.value<size_t>(api.buffer_info, handle, mem_offset);
  auto bytes = checked.value<int64_t>(api.buffer_info, whole, mem_size);
  checked(api.retain_buffer, whole);
  Resource first = give_addresses(whole, bytes);
  return {{first, static_cast<char *>(first.get()) + offset},
          checked.value<int64_t>(api.buffer_info, handle, mem_size),
          (flags & mem_read_only) != 0};
}

Handle Device::create_queue(const GpuScope &scope) const {
  return Checked(scope).create(api.create_queue, context(), id, queue_profiling_enable);
}

std::unique_ptr<CommandQueue> Device::create_command_queue(const GpuScope &scope) const {
  return make_command_queue(*this, own({create_queue(scope), releasing(api.release_queue)}), true);
}

std::shared_ptr<StreamState> Device::wrap_stream(void *native, std::source_location at) const {
  GpuScope scope(*this, at);
  Checked checked(scope);
  Handle queue = native ? native : default_queue_.load();
  if (checked.value<Handle>(api.queue_info, queue, queue_context) != context() ||
      checked.value<Handle>(api.queue_info, queue, queue_device) != id)
    scope.refuse("the queue cannot be wrapped: it belongs to another device or context; give "
                 "those to Device::wrap");
  auto properties = checked.value<uint64_t>(api.queue_info, queue, queue_properties);
  if (properties & queue_out_of_order_exec_mode_enable)
    scope.refuse("the queue cannot be wrapped: it runs its commands out of order");
  Resource borrowed(Resource(), queue);
  bool has_clock = (properties & queue_profiling_enable) != 0;
  return create_gpu_stream(make_queue(make_command_queue(*this, borrowed, has_clock)), true);
}

LoadedImage Device::load_image(const GpuScope &scope,
                               const std::shared_ptr<const DeviceImage> &image,
                               const DriverCache *cache) const {
  return load_program(scope, *this, *image, cache);
}

} // namespace heddle::detail::cl
