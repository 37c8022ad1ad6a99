#include "Runtime/Access.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Drivers/CudaLike/Gpu.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <charconv>

namespace heddle {
namespace {

using detail::Gpu;
using detail::location_of;

constexpr std::string_view check_name = "check";
constexpr const Family *gpu_families[] = {&nvidia_family, &amd_family};

Device make_host_device(std::string name, Target target, const CpuOptions &options) {
  return detail::RuntimeAccess::make<Device>(std::make_shared<const detail::Driver>(
      detail::Driver{std::move(name), target, detail::host_memory(),
                     detail::ThreadPool(options.threads, options.parallel_for)}));
}

/// Nothing if `name` is not of the form "cuda:0" or "hip:0".
std::optional<Device> open_gpu(std::string_view name, std::source_location at) {
  int ordinal = -1;
  std::from_chars(name.data() + (name.find(':') + 1), name.data() + name.size(), ordinal);
  for (const Family *family : gpu_families) {
    if (ordinal < 0 || name != Gpu::name_of(family, ordinal)) continue;
    try {
      const Gpu &gpu = Gpu::open(family, ordinal);
      return detail::RuntimeAccess::make<Device>(std::make_shared<const detail::Driver>(
          detail::Driver{gpu.device_name, gpu.chip().target(), gpu, detail::ThreadPool(1), &gpu}));
    } catch (const Error &error) {
      std::string_view cause = error.what();
      fail(location_of(at), "cannot open ", quote(name), cause.substr(cause.find(':')));
    }
  }
  return std::nullopt;
}

std::string all_device_names() {
  std::string names = concat(check_name, ", cpu, ");
  for (const Chip *chip : Chip::all())
    if (!chip->is_gpu()) names += chip->target().name() + ", ";
  return names + "and a GPU by its number, as in cuda:0 and hip:0";
}

} // namespace

Device Device::cpu(const CpuOptions &options, std::source_location at) {
  return open("cpu", options, at);
}

Device Device::open(std::string_view name, const CpuOptions &options, std::source_location at) {
  if (options.threads < 0)
    fail(location_of(at), "threads is ", options.threads, ", but must be 0 (all) or more");
  if (name == check_name)
    return make_host_device(std::string(name), Target::host(), {.threads = 1});
  if (std::optional<Device> gpu = open_gpu(name, at)) return *gpu;

  std::optional<Target> target = Chip::find(name);
  if (!target || Chip::of(*target).is_gpu())
    fail(location_of(at), "unknown device ", quote(name), "; the devices are ", all_device_names());
  const Chip &chip = Chip::of(*target), &host = Chip::of(Target::host());
  if (!chip.runs_on(host))
    fail(location_of(at), "this machine cannot run ", quote(name), ", which needs ",
         chip.level_name(), "; its own chip stops at ", host.level_name());
  return make_host_device(target->name(), *target, options);
}

std::vector<Device> Device::available() {
  std::vector<Device> devices = {cpu(), open(check_name)};
  for (const Family *family : gpu_families) {
    for (int ordinal = 0, count = Gpu::count(family); ordinal < count; ++ordinal) {
      try {
        devices.push_back(open(Gpu::name_of(family, ordinal)));
      } catch (const Error &) {
        continue; // `open` tells why
      }
    }
  }
  return devices;
}

std::string Device::name() const { return driver_->name; }
Target Device::target() const { return driver_->target; }
int Device::threads() const { return driver_->pool.threads(); }

bool detail::is_check(const Device &device) {
  return RuntimeAccess::driver(device).name == check_name;
}

} // namespace heddle
