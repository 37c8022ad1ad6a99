// Finds the devices of all of OpenCL's platforms, and those in an application's contexts.
#include "Runtime/Drivers/OpenCl/OpenCl.h"

#include "Runtime/Drivers/OpenCl/Device.h"
#include "Runtime/Drivers/OpenCl/KeepSignalHandlers.h"

#include <algorithm>

namespace heddle::detail::cl {
namespace {

constexpr const char *what_to_install =
    "; install the loader and a vendor's driver, such as Debian's ocl-icd-libopencl1 and "
    "pocl-opencl-icd";

/// `call` takes a capacity, a place for the handles, and a place for their number. A failure counts
/// as none, so that one broken driver does not hide the others.
std::vector<Handle> handles_from(const auto &call, auto... arguments) {
  unsigned count = 0;
  if (call(arguments..., 0U, nullptr, &count) != 0) return {};
  std::vector<Handle> handles(count);
  if (call(arguments..., count, handles.data(), nullptr) != 0) return {};
  return handles;
}

class OpenClPlatform final : public GpuPlatform {
public:
  OpenClPlatform() : GpuPlatform("opencl", kDLOpenCL) {}

  std::shared_ptr<const Driver> open(std::string_view name, const CpuOptions &options,
                                     std::source_location at) override {
    if (name.find('.') == std::string_view::npos) return GpuPlatform::open(name, options, at);
    start_and_count();
    std::lock_guard lock(mutex_);
    for (const auto &device : wrapped_)
      if (device->device_name == name) return {Resource(), device.get()};
    return nullptr;
  }

  std::shared_ptr<const Driver> wrap(const NativeDevice &native) override {
    if (!native.context || !native.device) unavailable("its context or its device is null");
    start_and_count();
    DefaultFloats floats;
    auto members = Checked().list<Handle>(api_->context_info, native.context, context_devices);
    if (std::ranges::count(members, native.device) == 0)
      unavailable("the device is not one of the context's");

    int ordinal = ordinal_of(native.device);
    auto is_it = [&](const Device &device) {
      return device.context() == native.context && device.id == native.device;
    };
    std::shared_ptr<const Driver> own = GpuPlatform::open(name_of(ordinal), {}, {});
    if (is_it(static_cast<const Device &>(*own))) return own;
    std::lock_guard lock(mutex_);
    for (const auto &device : wrapped_)
      if (is_it(*device)) return {Resource(), device.get()};
    Checked()(api_->retain_context, native.context);
    Checked()(api_->retain_device, native.device);
    wrapped_.push_back(std::make_unique<Device>(*this, ordinal, *api_, native,
                                                Traits::of(*api_, native.device),
                                                concat('.', wrapped_.size() + 1)));
    return {Resource(), wrapped_.back().get()};
  }

  /// DLPack's `data` is a buffer, which may be of any context.
  std::optional<std::string> device_for(DLDevice given, const void *data) override {
    if (given.device_type != dlpack_type || !data || Addresses::is_made_up(data))
      return GpuPlatform::device_for(given, data);
    start_and_count();
    Handle buffer = const_cast<void *>(data);
    auto *context = Checked().value<Handle>(api_->buffer_info, buffer, mem_context);
    auto members = Checked().list<Handle>(api_->context_info, context, context_devices);
    auto named = std::ranges::find(members, given.device_id,
                                   [&](Handle member) { return ordinal_of(member); });
    return wrap({context, named != members.end() ? *named : members.at(0)})->device_name;
  }

private:
  void start() override {
    KeepSignalHandlers handlers;
    try {
      api_.emplace();
    } catch (const Unavailable &error) {
      unavailable(error.cause, what_to_install);
    }
    devices_.clear();
    for (Handle platform : handles_from(api_->platforms))
      for (Handle device : handles_from(api_->devices, platform, device_type_all))
        devices_.push_back(device);
    if (devices_.empty()) unavailable("no OpenCL driver has a device", what_to_install);
  }

  int device_count() const override { return int(devices_.size()); }

  std::unique_ptr<Gpu> create_device(int ordinal) const override {
    Handle id = devices_[ordinal];
    return std::make_unique<Device>(*this, ordinal, *api_, NativeDevice{nullptr, id},
                                    Traits::of(*api_, id));
  }

  /// A sub-device has the number of the device that it is part of.
  int ordinal_of(Handle device) const {
    for (; device;
         device = Checked().value<Handle>(api_->device_info, device, device_parent_device))
      if (auto found = std::ranges::find(devices_, device); found != devices_.end())
        return int(found - devices_.begin());
    unavailable("the ICD loader does not list the device");
  }

  std::optional<Api> api_;
  std::vector<Handle> devices_;
  std::mutex mutex_; ///< Guards what follows.
  std::vector<std::unique_ptr<Device>> wrapped_;
};

} // namespace
} // namespace heddle::detail::cl

std::unique_ptr<heddle::detail::Platform> heddle::detail::make_opencl_platform() {
  return std::make_unique<cl::OpenClPlatform>();
}
