#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Module;
}

namespace heddle::codegen {

/// Some of LLVM's passes recurse along a chain of operands, which may be as long as the module. So
/// for a large one, `passes` runs on a thread with a stack in proportion, while the caller waits.
void run_with_stack_for(const llvm::Module &, llvm::function_ref<void()> passes);

} // namespace heddle::codegen
