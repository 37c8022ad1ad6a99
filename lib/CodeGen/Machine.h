#pragma once

#include "heddle/Support/Target.h"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

/// LLVM's code generator for a target, for one thread's use until it is dropped. It then goes back
/// to a pool, because making one takes as long as compiling a small kernel.
std::shared_ptr<llvm::TargetMachine> borrow_machine(const Target &);

} // namespace heddle::codegen
