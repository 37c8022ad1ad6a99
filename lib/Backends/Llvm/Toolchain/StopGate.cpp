#include "Backends/Llvm/Toolchain/StopGate.h"

#include "Support/Safepoint.h"

#include <llvm/IR/Instructions.h>

namespace heddle::codegen {
namespace {

struct StopPass final : llvm::FunctionPass {
  StopPass() : FunctionPass(id) {}

  bool runOnFunction(llvm::Function &function) override {
    if (!detail::stops_at_safepoint()) return false;
    function.dropAllReferences();
    llvm::LLVMContext &context = function.getContext();
    new llvm::UnreachableInst(context, llvm::BasicBlock::Create(context, "", &function));
    return true;
  }

  static inline char id;
};

} // namespace

llvm::Pass *make_stop_pass() { return new StopPass; }

StopGate::StopGate(llvm::Module &module)
    : module_(module), outer_(module.getContext().getOptPassGate()) {
  module.getContext().setOptPassGate(*this);
}

StopGate::~StopGate() { module_.getContext().setOptPassGate(outer_); }

bool StopGate::shouldRunPass(llvm::StringRef, llvm::StringRef) const {
  if (!detail::stops_at_safepoint()) return true;
  if (has_stopped_) return false;
  has_stopped_ = true;
  // A gate cannot skip a required pass, such as register allocation. But no pass on machine code
  // runs on a function whose code is said to be elsewhere.
  for (llvm::Function &function : module_)
    if (!function.isDeclaration())
      function.setLinkage(llvm::GlobalValue::AvailableExternallyLinkage);
  // The pass that asks has already begun. Instruction selection would take a refusal as a request
  // for -O0, which the back ends are not set up for.
  return true;
}

} // namespace heddle::codegen
