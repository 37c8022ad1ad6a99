// Ways around faults in LLVM's NVPTX back end and in ptxas.
#include "CodeGen/Workarounds.h"

namespace heddle::codegen {

std::span<const Workaround> nvptx_workarounds() { return {}; }

} // namespace heddle::codegen
