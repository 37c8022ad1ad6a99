// Keeps the host's functions short, and the stack that a call needs within its bound.
#pragma once

#include "Backends/Llvm/Emit/Module.h"
#include "Backends/Llvm/Emit/Unit.h"

namespace llvm {
class Function;
}

namespace heddle::codegen {

/// The arrays and other slots on the stack, in the entry and in all the tasks open within it.
inline constexpr int64_t max_slot_bytes = 24 << 10;

/// Splits the entry and its tasks where they are long, and moves their slots to the heap where they
/// are large. Each function gets the attribute "warn-stack-size", with its share of the stack.
void fit_frames(Unit &, llvm::Function &entry, const Location &, Frames);

} // namespace heddle::codegen
