#pragma once

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

void optimize(llvm::Module &, llvm::TargetMachine &);

} // namespace heddle::codegen
