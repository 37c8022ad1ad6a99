// Ways around faults in LLVM's AMDGPU back end.
#include "CodeGen/Workarounds.h"

namespace heddle::codegen {

std::span<const Workaround> amdgpu_workarounds() { return {}; }

} // namespace heddle::codegen
