#pragma once

#include "Runtime/Drivers/CudaLike/Vendor.h"

namespace heddle::detail {

/// HIP 5, 6 or 7. It has no contexts, but a current device for each thread.
class Hip final : public Vendor {
public:
  /// One version of hipDeviceProp_t, of which only gcnArchName is read.
  struct Properties {
    const char *symbol;
    size_t bytes, name_offset;
  };
  static constexpr Properties since_6{"hipGetDevicePropertiesR0600", 1472, 1160};
  static constexpr Properties before_6{"hipGetDeviceProperties", 792, 396};
  static constexpr size_t name_bytes = 256;

  Hip();

  const Chip &chip_of(int device) const override;
  Status open_context(GpuHandle *, int) const override { return {}; }
  Status enter(GpuHandle context, int device, int *previous) const override;
  Status leave(int device, int previous) const override;
  Status owns_stream(bool *result, GpuHandle stream, GpuHandle context, int device) const override;
  Status load_module(GpuHandle *module, const std::string &image, std::string *log) const override;
  /// All of it is allowed from the start.
  Status allow_dynamic_shared(GpuHandle, int) const override { return {}; }

  Symbol<const char *, int> error_name, error_description;
  Symbol<int> last_error;
  DriverCall<int *> get_device;
  DriverCall<int> set_device;
  DriverCall<void *, int> get_properties;
  Symbol<int, GpuHandle> stream_device;
  DriverCall<GpuHandle *, const void *> load;

private:
  std::pair<const char *, const char *> error_texts(int code) const override;

  Properties properties_{};
};

} // namespace heddle::detail
