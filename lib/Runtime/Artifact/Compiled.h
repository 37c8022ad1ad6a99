// What the compiler hands to the runtime, in memory or by way of a file.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/Abi/Signature.h"
#include "Target/Chip.h"

namespace heddle::detail {

struct Compiled {
  Requirements requirements;
  Signature signature;
  std::vector<FailureSite> sites;
  DeviceImage image;
  /// Addresses in this process, so they are never encoded.
  std::vector<HostFunction> host_functions;
};

/// What stands behind an Artifact. Few callers ask for more than `compiled`, so the rest may be
/// generated on demand, from any thread.
class HEDDLE_API ArtifactData {
public:
  virtual ~ArtifactData() = default;
  /// The host's code.
  virtual std::string shared_object() const = 0;
  virtual std::string assembly() const = 0;
  virtual std::string llvm_ir() const = 0;
  virtual std::vector<std::string> remarks() const = 0;
  /// Null unless the signature has in-place pairs.
  virtual std::shared_ptr<const ArtifactData> in_place_form() const { return nullptr; }
  /// Null unless it was compiled in this process, with a cache on disk.
  virtual const DriverCache *driver_cache() const { return nullptr; }

  Compiled compiled;
};

} // namespace heddle::detail
