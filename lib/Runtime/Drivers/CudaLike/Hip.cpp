#include "Runtime/Drivers/CudaLike/Hip.h"

#include "Runtime/Drivers/CudaLike/CudaLike.h"

#include <algorithm>

namespace heddle::detail {

Hip::Hip() {
  Library library("the HIP runtime", {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"});
  // Since ROCm 7 a failure stays set until hipGetLastError reads it, and the application would take
  // one of Heddle's for its own.
  auto find = [&](auto &entry, const char *symbol) {
    library.find(entry, symbol);
    if constexpr (requires { entry.clear_error; }) entry.clear_error = last_error;
  };
#define CALL(member, symbol) find(member, #symbol);
#define CONSTANT(member, name, value) member = value;
#include "Runtime/Drivers/CudaLike/Hip.def"
  properties_ = library.has(since_6.symbol) ? since_6 : before_6;
  find(get_properties, properties_.symbol);
  // HIP does not keep hipErrorNotReady, so clearing it would lose an error of the application's.
  query_event.clear_error = {};
}

// A code object runs on one chip only.
const Chip &Hip::chip_of(int device) const {
  alignas(8) char properties[std::max(since_6.bytes, before_6.bytes)] = {};
  check(get_properties(properties, device));
  std::string_view name(properties + properties_.name_offset, name_bytes);
  name = name.substr(0, std::min(name.find('\0'), name.find(':'))); // "gfx942:sramecc+:xnack-"

  std::string known;
  for (const Chip &chip : amd_family.chips) {
    if (chip.name == name) return chip;
    known += concat(known.empty() ? "" : ", ", chip.name);
  }
  unavailable("its chip is ", quote(name), ", but those that Heddle knows are ", known);
}

Status Hip::enter(GpuHandle, int device, int *previous) const {
  Status status = get_device(previous);
  return status.failed() || *previous == device ? status : set_device(device);
}

Status Hip::leave(int device, int previous) const {
  return previous == device ? Status() : set_device(previous);
}

Status Hip::owns_stream(bool *result, GpuHandle stream, GpuHandle, int device) const {
  *result = stream_device(stream) == device;
  return {};
}

Status Hip::load_module(GpuHandle *module, const std::string &image, std::string *) const {
  return load(module, image.data());
}

std::pair<const char *, const char *> Hip::error_texts(int code) const {
  return {error_name(code), error_description(code)};
}

std::unique_ptr<Platform> make_hip_platform() {
  return std::make_unique<CudaLikePlatform>(
      "hip", CudaLikePlatform::DlpackTypes{kDLROCM, kDLROCMHost},
      []() -> std::unique_ptr<Vendor> { return std::make_unique<Hip>(); });
}

} // namespace heddle::detail
