// The back end for x86-64 CPUs.
#pragma once

#include "Backends/Llvm/LlvmBackend.h"

namespace heddle::codegen {

const LlvmBackend &x86_backend();
std::span<const Workaround> x86_workarounds();

} // namespace heddle::codegen
