// Changes to the optimised IR that make the code, or its compilation, faster. They are tuning: the
// results are the same without them. Cures for wrong code are in X86Workarounds.cpp.
#pragma once

#include "Target/Chip.h"

namespace llvm {
class Function;
} // namespace llvm

namespace heddle::codegen {

/// Call it just before instruction selection.
void tune_before_isel(llvm::Function &, const Chip &);

} // namespace heddle::codegen
