#pragma once

#include "Runtime/Gpu/Vendor.h"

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
  Status open_context(Handle *, int) const override { return {}; }
  Status enter(Handle context, int device, int *previous) const override;
  Status leave(int device, int previous) const override;
  Status owns_stream(bool *result, Handle stream, Handle context, int device) const override;
  Status load_module(Handle *module, const std::string &image, std::string *log) const override;
  /// All of it is allowed from the start.
  Status allow_dynamic_shared(Handle, int) const override { return {}; }

  Symbol<const char *, int> error_name, error_description;
  Call<int *> get_device;
  Call<int> set_device;
  Call<void *, int> get_properties;
  Symbol<int, Handle> stream_device;
  Call<Handle *, const void *> load;

private:
  std::pair<const char *, const char *> error_texts(int code) const override;

  Properties properties_{};
};

} // namespace heddle::detail
