// The back end for AMD's GPUs.
#pragma once

#include "Backends/Llvm/LlvmBackend.h"

namespace heddle::codegen {

const LlvmBackend &amdgpu_backend();
std::span<const Workaround> amdgpu_workarounds();

} // namespace heddle::codegen
