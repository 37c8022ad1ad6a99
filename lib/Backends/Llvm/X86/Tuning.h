// Changes that make the code, or its compilation, faster. They are tuning: the results are the same
// without them. Cures for wrong code are in X86Workarounds.cpp.
#pragma once

#include "Target/Chip.h"

namespace llvm {
class Function;
class MachineFunction;
} // namespace llvm

namespace heddle::codegen {

/// Call it just before instruction selection.
void tune_before_isel(llvm::Function &, const Chip &);

/// Keeps each short loop within one cache line. Call it once the blocks are laid out.
void align_tight_loops(llvm::MachineFunction &, const Chip &);

} // namespace heddle::codegen
