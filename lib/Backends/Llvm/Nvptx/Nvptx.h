// The back end for NVIDIA's GPUs.
#pragma once

#include "Backends/Llvm/LlvmBackend.h"

namespace heddle::codegen {

const LlvmBackend &nvptx_backend();
std::span<const Workaround> nvptx_workarounds();

} // namespace heddle::codegen
