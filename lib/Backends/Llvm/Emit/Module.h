// The two ways into the emitter. Each fills an empty module from the output of a pipeline, and
// neither depends on the other.
#pragma once

#include "Backends/Backend.h"

namespace llvm {
class Module;
} // namespace llvm

namespace heddle::codegen {

/// Emits all of a CPU target's code, or the code that launches a device's kernels. Returns the
/// sites that the code names when it fails or prints.
std::vector<detail::FailureSite> emit_host(const Request &, llvm::Module &);

/// Emits one function for each of `ir::kernels_of`.
void emit_kernels(const Request &, llvm::Module &);

} // namespace heddle::codegen
