// How the layers above make the runtime's handles.
#pragma once

#include "Runtime/Executable.h"
#include "Runtime/Signature.h"
#include "heddle/Runtime/Kernel.h"

namespace heddle::detail {

/// Few callers ask for these texts, so they may be generated on demand, from any thread.
struct HEDDLE_API ArtifactData {
  virtual ~ArtifactData() = default;
  virtual std::string assembly() const = 0;
  virtual std::string llvm_ir() const = 0;

  std::vector<std::string> remarks;
};

HEDDLE_API Artifact make_artifact(std::shared_ptr<const ArtifactData>);

/// `artifact` is null on "check". Each size must be a whole dimension of some parameter.
HEDDLE_API Kernel make_kernel(Signature, std::shared_ptr<Executable>, const Device &,
                              std::shared_ptr<const ArtifactData> artifact);

/// True for the device that interprets a function.
HEDDLE_API bool is_check(const Device &);

} // namespace heddle::detail
