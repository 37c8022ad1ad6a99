#include "Runtime/Drivers/Driver.h"

#include "Runtime/Access.h"
#include "Runtime/Drivers/CudaLike/CudaLike.h"
#include "Runtime/Drivers/Host/Host.h"
#include "Runtime/Drivers/OpenCl/OpenCl.h"

namespace heddle::detail {
namespace {

/// Never destroyed, since a device may be opened while the process exits.
std::vector<Platform *> &platform_table() {
  static auto &table = *new std::vector<Platform *>{
      make_cpu_platform().release(),    make_check_platform().release(),
      make_cuda_platform().release(),   make_hip_platform().release(),
      make_opencl_platform().release(),
  };
  return table;
}

/// Built while the library loads, so that no forked child finds it half built.
[[maybe_unused]] const auto &loaded_platforms = platform_table();

} // namespace

std::span<Platform *const> platforms() { return platform_table(); }

void register_platform(std::unique_ptr<Platform> platform) {
  platform_table().push_back(platform.release());
}

std::shared_ptr<StreamState> Driver::wrap_stream(void *, std::source_location at) const {
  fail(location_of(at), "the device ", quote(device_name),
       " has no native streams to wrap; use create_stream");
}

std::shared_ptr<const Driver> Platform::wrap(const NativeDevice &) {
  unavailable("its devices do not run in an application's context; use Device::open");
}

} // namespace heddle::detail
