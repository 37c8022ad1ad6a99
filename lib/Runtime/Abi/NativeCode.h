// Generated code that has been loaded into this process.
#pragma once

#include "Runtime/Abi/DeviceImage.h"
#include "Runtime/Abi/HostApi.h"
#include "heddle/Support/HostFunction.h"
#include "heddle/Support/Location.h"

#include <memory>

namespace heddle::detail {

/// A statement that can fail, or prints. The HostApi's `site`s index these.
struct FailureSite {
  Location location;
  std::string text; ///< An allocation's name, a requirement's message, or a format.
};

struct HostCode {
  EntryFunction entry;
  DeriveFunction derive;       ///< Null if the Signature's `derived_count` is 0.
  std::shared_ptr<void> owner; ///< Keeps the code mapped.

  /// As Executable::derive.
  void derive_extents(const uint64_t *slots, int64_t *extents) const;
};

struct NativeCode : HostCode {
  std::vector<FailureSite> sites;
  DeviceImage image;
  std::vector<HostFunction> host_functions;
};

} // namespace heddle::detail
