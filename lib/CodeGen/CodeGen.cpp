#include "CodeGen/CodeGen.h"

#include "CodeGen/Arrange.h"
#include "CodeGen/Jit.h"
#include "CodeGen/Machine.h"
#include "CodeGen/Module.h"
#include "CodeGen/Optimize.h"
#include "CodeGen/Stack.h"
#include "Support/Chip.h"
#include "Support/Fail.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

namespace heddle::codegen {
namespace {

/// A request's optimised module.
class Translation {
public:
  explicit Translation(const Request &request)
      : machine_(borrow_machine(request.target)), module_("heddle", context_) {
    module_.setTargetTriple(machine_->target().getTargetTriple());
    module_.setDataLayout(machine_->target().createDataLayout());
    sites = emit_module(module_, request.function, request.target, request.fast_math);
    tune_for(Chip::of(request.target));
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module_, &stream)) internal_error("in code generation: ", problems);
    run_with_stack_for(module_, [&] {
      optimize(module_, machine_->target());
      for (llvm::Function &function : module_) arrange(function, Chip::of(request.target));
    });
  }

  std::vector<detail::FailureSite> sites;

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream(text) << module_;
    return text;
  }

  std::string object() { return write(&Machine::object); }
  std::string assembly() { return write(&Machine::assembly); }

private:
  std::string write(std::string (Machine::*writer)(llvm::Module &)) {
    std::string bytes;
    run_with_stack_for(module_, [&] { bytes = (*machine_.*writer)(module_); });
    return bytes;
  }

  void tune_for(const Chip &chip) {
    static const llvm::StringRef host = llvm::sys::getHostCPUName();
    for (llvm::Function &function : module_)
      if (!function.isDeclaration())
        function.addFnAttr("tune-cpu", chip.name.empty() ? host : llvm::StringRef(chip.name));
  }

  std::shared_ptr<Machine> machine_;
  llvm::LLVMContext context_;
  llvm::Module module_;
};

} // namespace

detail::NativeCode jit(const Request &request) {
  Translation translation(request);
  detail::NativeCode code = link_object(translation.object());
  code.sites = std::move(translation.sites);
  return code;
}

std::string llvm_ir(const Request &request) { return Translation(request).text(); }

std::string assembly(const Request &request) { return Translation(request).assembly(); }

} // namespace heddle::codegen
