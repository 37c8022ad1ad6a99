#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Pass.h>

namespace heddle::codegen {

/// While it lives, LLVM's code generator passes a safepoint before each optional pass on a module.
///
/// Throwing through LLVM would leak, so a stop makes the code generator skip the rest of its work
/// and return. Its output is then garbage, and the caller's next safepoint throws.
class StopGate final : llvm::OptPassGate {
public:
  explicit StopGate(llvm::Module &);
  StopGate(const StopGate &) = delete;
  ~StopGate() override;

private:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef, llvm::StringRef) const override;

  llvm::Module &module_;
  llvm::OptPassGate &outer_;
  mutable bool has_stopped_ = false;
};

/// A gate cannot skip analyses or required passes, which would still take time for each function.
/// So once the compile is stopped, this pass empties each function that it meets. It must run
/// before instruction selection, and where no analysis is live.
llvm::Pass *make_stop_pass();

} // namespace heddle::codegen
