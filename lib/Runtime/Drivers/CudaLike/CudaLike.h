// The drivers for CUDA and HIP. Their APIs match call for call, so one implementation serves both.
#pragma once

#include "Runtime/Drivers/CudaLike/Vendor.h"
#include "Runtime/Drivers/Gpu/Gpu.h"

namespace heddle::detail {

class CudaLikePlatform final : public GpuPlatform {
public:
  /// DLPack's device types for this vendor's kinds of memory.
  struct DlpackTypes {
    DLDeviceType device, pinned;
    std::optional<DLDeviceType> managed = {};
  };
  using Loader = std::unique_ptr<Vendor> (*)();

  CudaLikePlatform(std::string_view prefix, DlpackTypes types, Loader load)
      : GpuPlatform(prefix, types.device), types_(types), load_(load) {}

  std::optional<std::string> device_for(DLDevice, const void *data) override;

private:
  void start() override;
  int device_count() const override;
  std::unique_ptr<Gpu> create_device(int ordinal) const override;

  DlpackTypes types_;
  Loader load_;
  std::unique_ptr<Vendor> api_;
};

std::unique_ptr<Platform> make_cuda_platform();
std::unique_ptr<Platform> make_hip_platform();

} // namespace heddle::detail
