#include "Runtime/Access.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Drivers/Driver.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle {
namespace {

using detail::location_of;
using detail::Platform;
using detail::platforms;

std::string all_device_names() {
  std::vector<std::string> names;
  for (const Platform *platform : platforms())
    std::ranges::move(platform->known_names(), std::back_inserter(names));
  std::ranges::sort(names);
  std::string text;
  for (const std::string &name : names) text += concat(text.empty() ? "" : ", ", name);
  return text;
}

} // namespace

Device Device::cpu(const CpuOptions &options, std::source_location at) {
  return open("cpu", options, at);
}

Device Device::open(std::string_view name, const CpuOptions &options, std::source_location at) {
  if (options.threads < 0)
    fail(location_of(at), "threads is ", options.threads, ", but must be 0 (all) or more");
  try {
    for (Platform *platform : platforms())
      if (platform->prefix == name.substr(0, name.find(':')))
        if (auto driver = platform->open(name, options, at)) return Device(std::move(driver));
  } catch (const detail::Unavailable &error) {
    fail(location_of(at), "cannot open ", quote(name), ": ", error.cause);
  }
  fail(location_of(at), "unknown device ", quote(name), "; the devices are ", all_device_names());
}

Device Device::wrap(std::string_view api, const NativeDevice &native, std::source_location at) {
  try {
    for (Platform *platform : platforms())
      if (platform->prefix == api) return Device(platform->wrap(native));
  } catch (const detail::Unavailable &error) {
    fail(location_of(at), "cannot wrap a device of ", quote(api), ": ", error.cause);
  }
  fail(location_of(at), "unknown API ", quote(api),
       "; give what a device's name has before its colon");
}

std::vector<Device> Device::available() {
  std::vector<Device> devices;
  for (Platform *platform : platforms()) {
    for (const std::string &name : platform->present_names()) {
      try {
        devices.push_back(open(name));
      } catch (const Error &) {
        continue; // A caller who wants the reason can call `open`.
      }
    }
  }
  return devices;
}

std::string Device::name() const { return driver_->device_name; }
Target Device::target() const { return driver_->target; }
int Device::threads() const { return driver_->threads(); }
bool Device::keeps_subnormals() const { return driver_->keeps_subnormals(); }
NativeDevice Device::native(std::source_location at) const { return driver_->native(at); }

Stream Device::create_stream(std::source_location at) const {
  return detail::RuntimeAccess::make<Stream>(driver_->create_stream(at));
}

Stream Device::wrap_stream(void *native, std::source_location at) const {
  return detail::RuntimeAccess::make<Stream>(driver_->wrap_stream(native, at));
}

bool detail::is_check(const Device &device) {
  return RuntimeAccess::driver(device).is_interpreter();
}

} // namespace heddle
