// Generated code that has been loaded into this process.
#pragma once

#include "Runtime/Abi/DeviceImage.h"
#include "Runtime/Abi/HostApi.h"
#include "heddle/Support/HostFunction.h"
#include "heddle/Support/Location.h"

#include <memory>
#include <optional>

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

/// Where a driver may keep what it builds from an image, for later processes. A key is any bytes.
/// A fault is a miss.
class DriverCache {
public:
  virtual std::optional<std::string> find(const std::string &key) const = 0;
  virtual void keep(const std::string &key, std::string_view value) const = 0;

protected:
  ~DriverCache() = default;
};

struct NativeCode : HostCode {
  std::vector<FailureSite> sites;
  DeviceImage image;
  std::vector<HostFunction> host_functions;
  const DriverCache *cache = nullptr; ///< If there is one. It is valid only while loading.
};

} // namespace heddle::detail
