#include "Runtime/Access.h"
#include "Runtime/Driver.h"
#include "Runtime/Kernels.h"
#include "Support/Chip.h"
#include "Support/Fail.h"

namespace heddle {
namespace {

using detail::location_of;

constexpr std::string_view check_name = "check";

Device make_host_device(std::string name, Target target, int threads) {
  return detail::RuntimeAccess::make<Device>(std::make_shared<const detail::Driver>(
      detail::Driver{std::move(name), target, detail::host_memory(), detail::ThreadPool(threads)}));
}

} // namespace

Device Device::cpu(const CpuOptions &options, std::source_location at) {
  return open("cpu", options, at);
}

Device Device::open(std::string_view name, const CpuOptions &options, std::source_location at) {
  if (options.threads < 0)
    fail(location_of(at), "threads is ", options.threads, ", but must be 0 (all) or more");
  if (name == check_name) return make_host_device(std::string(name), Target::host(), 1);

  std::optional<Target> target = Chip::find(name);
  if (!target || Chip::of(*target).is_gpu())
    fail(location_of(at), "unknown device ", quote(name), "; the devices are ", check_name, ", ",
         Chip::all_names());
  const Chip &chip = Chip::of(*target), &host = Chip::of(Target::host());
  if (!chip.runs_on(host))
    fail(location_of(at), "this machine cannot run ", quote(name), ", which needs ",
         to_string(chip.isa), "; its own chip stops at ", to_string(host.isa));
  return make_host_device(target->name(), *target, options.threads);
}

std::vector<Device> Device::available() { return {cpu(), open(check_name)}; }

std::string Device::name() const { return driver_->name; }
Target Device::target() const { return driver_->target; }
int Device::threads() const { return driver_->pool.threads(); }

bool detail::is_check(const Device &device) {
  return RuntimeAccess::driver(device).name == check_name;
}

} // namespace heddle
