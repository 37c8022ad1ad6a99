// OpenCL's API. It is loaded at run time, and declared here without its headers.
#pragma once

#include "Runtime/Drivers/Library.h"

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::detail {
class GpuScope;
} // namespace heddle::detail

namespace heddle::detail::cl {

/// A platform, device, context, queue, buffer, event, program or kernel.
using Handle = void *;
using FreeCallback = void (*)(Handle buffer, void *argument);

#define CONSTANT(name, spelling, value) inline constexpr int64_t name = value;
#include "Runtime/Drivers/OpenCl/OpenCl.def"

struct Api {
  /// Opens the ICD loader, which finds the vendors' drivers. Throws Unavailable.
  Api();

#define CALL(member, symbol, ...) Symbol<__VA_ARGS__> member;
#include "Runtime/Drivers/OpenCl/OpenCl.def"
};

/// Makes calls, and throws if they fail: through the scope, or if there is none, an Unavailable.
class Checked {
public:
  Checked() = default;
  explicit Checked(const GpuScope &scope) : scope_(&scope) {}

  void check(const char *call, int status) const;

  void operator()(const auto &call, auto... arguments) const {
    check(call.name, call(arguments...));
  }

  /// For a call whose last parameter gets the status.
  Handle create(const auto &call, auto... arguments) const {
    int status = 0;
    Handle made = call(arguments..., &status);
    check(call.name, status);
    return made;
  }

  // These take one of the calls named `info`, and its arguments up to the property's name.

  template <class T> T value(const auto &info, auto... arguments) const {
    T result{};
    (*this)(info, arguments..., sizeof(T), static_cast<void *>(&result), nullptr);
    return result;
  }

  template <class T> std::vector<T> list(const auto &info, auto... arguments) const {
    size_t bytes = 0;
    (*this)(info, arguments..., size_t(0), nullptr, &bytes);
    std::vector<T> items(bytes / sizeof(T));
    if (bytes != 0) (*this)(info, arguments..., bytes, static_cast<void *>(items.data()), nullptr);
    return items;
  }

  std::string text(const auto &info, auto... arguments) const {
    std::vector<char> characters = list<char>(info, arguments...);
    characters.push_back('\0');
    return characters.data();
  }

private:
  const GpuScope *scope_ = nullptr;
};

/// "clFinish failed with CL_OUT_OF_RESOURCES"
std::string describe(const char *call, int status);

/// An action for `Gpu::release`. Releasing fails only on a failed device, whose next use says so.
inline auto releasing(const Symbol<int, Handle> &call) {
  return [&call](Handle handle) { call(handle); };
}

} // namespace heddle::detail::cl
