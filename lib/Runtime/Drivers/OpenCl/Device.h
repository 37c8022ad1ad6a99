#pragma once

#include "Runtime/Drivers/OpenCl/Addresses.h"
#include "Runtime/Drivers/OpenCl/Traits.h"

namespace heddle::detail::cl {

/// What a device is made of. It is a base class only so that it is built before the Gpu.
struct DeviceDescription {
  DeviceDescription(const Api &api, Handle id, Traits traits)
      : api(api), id(id), traits(std::move(traits)) {}

  const Api &api;
  Handle id;
  const Traits traits;
  const Chip chip = traits.chip();
};

/// One OpenCL device, in one context.
class Device final : public DeviceDescription, public Gpu {
public:
  /// With no context, it makes its own at first use, since that costs the device's memory.
  Device(const GpuPlatform &, int ordinal, const Api &, NativeDevice, Traits,
         std::string_view suffix = "");

  /// Null until the device has been used.
  Handle context() const { return context_; }
  /// Refuses an address that is in none of the device's buffers.
  Addresses::Place place_of(const GpuScope &, const void *address) const;

  Resource try_allocate(const GpuScope &, int64_t bytes, bool is_pinned) const override;
  bool may_hold(const void *data, std::source_location) const override;
  std::optional<AddressRange> buffer_around(const void *data) const override;
  NativeBuffer export_buffer(void *data, std::source_location) const override;
  ImportedBuffer import_buffer(void *handle, std::source_location) const override;

  std::unique_ptr<CommandQueue> create_command_queue(const GpuScope &) const override;
  std::shared_ptr<StreamState> wrap_stream(void *native, std::source_location) const override;
  LoadedImage load_image(const GpuScope &, const std::shared_ptr<const DeviceImage> &,
                         const DriverCache *) const override;

  ThreadState enter(const GpuScope &) const override;
  bool keeps_subnormals() const override { return traits.keeps_subnormals; }
  NativeDevice native(std::source_location) const override;

private:
  Handle create_queue(const GpuScope &) const;
  /// Takes over one reference to the buffer.
  Resource give_addresses(Handle buffer, int64_t bytes) const;
  Resource map_for_good(const GpuScope &, Resource buffer, int64_t bytes) const;

  mutable Addresses addresses_;
  mutable std::mutex start_mutex_; ///< Held to make what follows.
  mutable std::atomic<Handle> context_;
  mutable std::atomic<Handle> default_queue_ = nullptr;
  mutable Handle mapping_queue_ = nullptr; ///< It has no other work, so a mapping never waits.
};

} // namespace heddle::detail::cl
