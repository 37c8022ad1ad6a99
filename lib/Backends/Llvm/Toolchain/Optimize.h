#pragma once

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace heddle::codegen {

void optimize_for_cpu(llvm::Module &, llvm::TargetMachine &);
void optimize_for_gpu(llvm::Module &, llvm::TargetMachine &);

} // namespace heddle::codegen
