// How the layers above make the runtime's handles.
#pragma once

#include "Runtime/Artifact/Compiled.h"
#include "Runtime/Call/Executable.h"
#include "Runtime/Call/InPlaceForm.h"
#include "heddle/Runtime/Kernel.h"

namespace heddle::detail {

HEDDLE_API Artifact make_artifact(std::shared_ptr<const ArtifactData>);

/// `artifact` is null on "check". Each size must be a whole dimension of some parameter.
HEDDLE_API Kernel make_kernel(Signature, std::shared_ptr<Executable>, const Device &,
                              std::shared_ptr<const ArtifactData> artifact,
                              InPlaceForm::Maker = {});

/// Makes a kernel of an artifact whose host code has been loaded into this process.
HEDDLE_API Kernel make_native_kernel(HostCode, const Device &, std::shared_ptr<const ArtifactData>,
                                     InPlaceForm::Maker);

/// For tools, which work out a call's shapes before they make it. It borrows from the kernel.
struct KernelParts {
  const Signature &signature;
  const Executable &executable;
};
KernelParts parts_of(const Kernel &);

/// True for the device that interprets a function.
HEDDLE_API bool is_check(const Device &);

/// Throws if a host function has no address, as is so when the function was parsed from text.
HEDDLE_API void check_addresses(const Signature &, std::span<const HostFunction>);

} // namespace heddle::detail
