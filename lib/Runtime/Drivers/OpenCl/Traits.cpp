#include "Runtime/Drivers/OpenCl/Traits.h"

#include "Runtime/Drivers/Driver.h"
#include "Target/Families.h"

#include <algorithm>
#include <cstdlib>

namespace heddle::detail::cl {
namespace {

class DeviceQueries {
public:
  DeviceQueries(const Api &api, Handle device) : api_(api), device_(device) {}

  template <class T> T value(int64_t name) const {
    return Checked().value<T>(api_.device_info, device_, name);
  }
  std::vector<size_t> sizes(int64_t name) const {
    return Checked().list<size_t>(api_.device_info, device_, name);
  }
  std::string text(int64_t name) const { return Checked().text(api_.device_info, device_, name); }
  bool has(std::string_view extension) const {
    return extensions_.find(concat(' ', extension, ' ')) != std::string::npos;
  }

private:
  const Api &api_;
  Handle device_;
  std::string extensions_ = concat(' ', text(device_extensions), ' ');
};

void require_basics(const DeviceQueries &device) {
  if (device.text(device_model).starts_with("llvmpipe"))
    unavailable("it is Mesa's llvmpipe, which silently ends loops after 65,535 iterations");
  if (std::string version = device.text(device_version); version < "OpenCL 1.2")
    unavailable("it has ", version, ", but Heddle needs OpenCL 1.2");
  if (!device.value<unsigned>(device_compiler_available)) unavailable("it has no compiler");
  if (!device.value<unsigned>(device_endian_little)) unavailable("it is big-endian");
  if (device.text(device_profile) != "FULL_PROFILE" && !device.has("cles_khr_int64"))
    unavailable("it has no 64-bit integers");
  if (device.value<size_t>(device_max_parameter_size) < 1024)
    unavailable("its kernels take less than 1,024 bytes of arguments");
  constexpr uint64_t ieee = fp_inf_nan | fp_round_to_nearest;
  if ((device.value<uint64_t>(device_single_fp_config) & ieee) != ieee)
    unavailable("its floats lack infinities, or do not round to nearest");
}

LaunchLimits limits_of(const DeviceQueries &device) {
  LaunchLimits limits = opencl_family.chips[0].limits;
  auto lower = [](int64_t &limit, uint64_t reported) {
    limit = int64_t(std::min<uint64_t>(limit, reported));
  };
  std::vector<size_t> by_axis = device.sizes(device_max_work_item_sizes);
  for (size_t axis = 0; axis < 3; ++axis) lower(limits.extents[3 + axis], by_axis.at(axis));
  lower(limits.block_threads,
        std::min(device.value<size_t>(device_max_work_group_size), by_axis[0]));
  lower(limits.shared_bytes, device.value<uint64_t>(device_local_mem_size));
  // A device with room for more arguments takes more arrays.
  limits.arrays += int64_t(device.value<size_t>(device_max_parameter_size) / 8) - 128;
  return limits;
}

bool has_warps(const DeviceQueries &device) {
  return device.has("cl_intel_subgroups") && device.has("cl_intel_required_subgroup_size") &&
         std::ranges::count(device.sizes(device_sub_group_sizes), 32) != 0;
}

} // namespace

Traits Traits::of(const Api &api, Handle handle) {
  DeviceQueries device(api, handle);
  require_basics(device);
  auto floats = device.value<uint64_t>(device_single_fp_config);
  Traits traits{.platform = device.value<Handle>(device_platform),
                .limits = limits_of(device),
                .buffer_bytes = device.value<int64_t>(device_max_mem_alloc_size),
                .is_cpu = device.value<uint64_t>(device_type) == device_type_cpu,
                .keeps_subnormals = (floats & fp_denorm) != 0,
                .divides_exactly = (floats & fp_correctly_rounded_divide_sqrt) != 0};
  for (int64_t name : {platform_name, platform_version})
    traits.identity += Checked().text(api.platform_info, traits.platform, name) + '\n';
  for (int64_t name : {device_model, device_version, driver_version})
    traits.identity += device.text(name) + '\n';
  if (traits.is_cpu && traits.identity.starts_with("Intel(R) OpenCL")) {
    traits.divides_exactly = true; // It honours the option, though it does not claim to.
    traits.has_slow_fma = host_chip().has.fma;
    traits.moves_accesses = true;
  }
  for (std::string_view extension : {OpenClExtension::doubles, OpenClExtension::long_atomics})
    if (device.has(extension)) traits.extensions.push_back(extension);
  // PoCL builds a sub-group's operations from barriers, so they have the same faults.
  bool is_pocl = traits.identity.starts_with("Portable Computing Language");
  traits.moves_accesses |=
      is_pocl && std::strtol(device.text(driver_version).c_str(), nullptr, 10) >= 7;
  if (!is_pocl) traits.extensions.push_back(OpenClExtension::free_barriers);
  if (!is_pocl && has_warps(device)) traits.extensions.push_back(OpenClExtension::sub_groups);
  return traits;
}

Chip Traits::chip() const {
  Chip chip = opencl_family.chips[0];
  chip.extensions = extensions;
  chip.has.warps = chip.has_extension(OpenClExtension::sub_groups);
  chip.has.loops_over_threads = is_cpu;
  chip.limits = limits;
  return chip;
}

} // namespace heddle::detail::cl
