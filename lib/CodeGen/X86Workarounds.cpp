// Ways around faults in LLVM's X86 back end.
#include "CodeGen/Workarounds.h"

namespace heddle::codegen {

std::span<const Workaround> x86_workarounds() { return {}; }

} // namespace heddle::codegen
