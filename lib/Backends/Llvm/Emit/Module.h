// The two ways into the emitter. Each fills an empty module from the output of a pipeline, and
// neither depends on the other.
#pragma once

#include "Backends/Backend.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

/// How many registers a function spills is known only once it has been compiled. If they take too
/// much of the stack, the module is emitted again with the next of these, whose code is slower.
enum class Frames { Usual, Small, Tight };

/// Emits all of a CPU target's code, or the code that launches a device's kernels. Returns the
/// sites that the code names when it fails or prints.
std::vector<detail::FailureSite> emit_host(const Request &, Frames, llvm::Module &);

/// Emits one function for each of `ir::kernels_of`.
void emit_kernels(const Request &, llvm::Module &);

} // namespace heddle::codegen
