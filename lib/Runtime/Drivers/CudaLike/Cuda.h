#pragma once

#include "Runtime/Drivers/CudaLike/Vendor.h"

namespace heddle::detail {

/// The Driver API, used in each device's primary context, which the CUDA runtime shares.
class Cuda final : public Vendor {
public:
  Cuda();

  const Chip &chip_of(int device) const override;
  Status open_context(GpuHandle *context, int device) const override;
  Status enter(GpuHandle context, int device, int *previous) const override;
  Status leave(int device, int previous) const override;
  Status owns_stream(bool *result, GpuHandle stream, GpuHandle context, int device) const override;
  Status load_module(GpuHandle *module, const std::string &image, std::string *log) const override;
  Status allow_dynamic_shared(GpuHandle function, int bytes) const override;

  DriverCall<int, const char **> error_name, error_description;
  DriverCall<GpuHandle *, int> retain_primary_context;
  DriverCall<GpuHandle> push_context;
  DriverCall<GpuHandle *> pop_context;
  DriverCall<GpuHandle, GpuHandle *> stream_context;
  DriverCall<GpuHandle *, const void *, unsigned, int *, void **> load_with_options;
  DriverCall<GpuHandle, int, int> set_function_attribute;

  int major_version = 0, minor_version = 0, log_buffer = 0, log_bytes = 0, max_dynamic_shared = 0;

private:
  std::pair<const char *, const char *> error_texts(int code) const override;
};

} // namespace heddle::detail
