#include "Runtime/Drivers/Gpu/Gpu.h"
#include "Runtime/Forks.h"

#include <charconv>
#include <cstdlib>

namespace heddle::detail {
namespace {

std::atomic<bool> is_exiting = false;

} // namespace

const char *GpuPlatform::why_gone() const {
  if (is_exiting) return "the process is exiting, and the driver has shut down";
  if (fork_depth_ != fork_depth())
    return "the driver was started before this process was forked, and serves only the parent";
  return nullptr;
}

int GpuPlatform::start_and_count() {
  DefaultFloats floats;
  if (!has_started_) {
    std::lock_guard lock(mutex_);
    if (!has_started_) {
      fork_depth_ = fork_depth();
      start();
      // This runs before the driver's own exit handlers, after which a call to it may crash.
      if (std::atexit([] { is_exiting = true; }) != 0) unavailable("out of host memory");
      has_started_ = true;
    }
  }
  if (const char *why = why_gone()) unavailable(why);
  return device_count();
}

std::vector<std::string> GpuPlatform::present_names() {
  try {
    std::vector<std::string> names(start_and_count());
    for (int ordinal = 0; std::string &name : names) name = name_of(ordinal++);
    return names;
  } catch (const Unavailable &) {
    return {};
  }
}

std::shared_ptr<const Driver> GpuPlatform::open(std::string_view name, const CpuOptions &,
                                                std::source_location) {
  int ordinal = -1;
  std::from_chars(name.data() + (name.find(':') + 1), name.data() + name.size(), ordinal);
  if (ordinal < 0 || name != name_of(ordinal)) return nullptr;
  if (int count = start_and_count(); ordinal >= count)
    unavailable(count == 0 ? "the driver finds no device"
                           : "the last device is " + quote(name_of(count - 1)));

  DefaultFloats floats;
  std::lock_guard lock(mutex_);
  std::unique_ptr<Gpu> &gpu = opened_[ordinal];
  if (!gpu) gpu = create_device(ordinal);
  return {Resource(), gpu.get()}; // It needs no owner, since the platform is never destroyed.
}

std::optional<std::string> GpuPlatform::device_for(DLDevice device, const void *) {
  if (device.device_type != dlpack_type) return std::nullopt;
  return name_of(device.device_id);
}

} // namespace heddle::detail
