// LLVM's registry of targets, which has no lock of its own.
#pragma once

namespace llvm {
class Target;
class Triple;
} // namespace llvm

namespace heddle::codegen {

class LlvmBackend;

/// Gives a back end's target and sets its triple. The first call registers the target.
const llvm::Target &find_target(const LlvmBackend &, llvm::Triple &);

/// lld registers every target on each run, with no lock. After this call that changes nothing, so
/// other threads can use the registry meanwhile.
void register_all_targets();

} // namespace heddle::codegen
