#include "Backends/Llvm/LlvmBackend.h"

#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/Machine.h"
#include "Backends/Llvm/Toolchain/Stack.h"
#include "Support/Fail.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace heddle::codegen {
namespace {

/// Keeps LLVM's errors. Left to itself it would print them and exit.
class Context : public llvm::LLVMContext {
public:
  Context() {
    auto keep = [](const llvm::DiagnosticInfo *diagnostic, void *self) {
      auto &context = *static_cast<Context *>(self);
      context.has_large_frame_ |= diagnostic->getKind() == llvm::DK_StackSize;
      if (diagnostic->getSeverity() != llvm::DS_Error) return;
      llvm::raw_string_ostream stream(context.errors_);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      diagnostic->print(printer << ": ");
    };
    setDiagnosticHandlerCallBack(keep, this);
  }

  void throw_errors(const Chip &chip) const {
    if (!errors_.empty()) fail({}, "cannot generate code for ", chip.target().name(), errors_);
    if (has_large_frame_) throw FrameTooLarge();
  }

private:
  std::string errors_;
  bool has_large_frame_ = false;
};

/// One module on its way through LLVM.
class Translation {
public:
  Translation(const LlvmBackend &backend, const Request &request)
      : chip_(Chip::of(request.target)), module_("heddle", context_),
        machine_(borrow_machine(backend, chip_, request.without_workarounds)) {
    module_.setTargetTriple(machine_->target().getTargetTriple());
    module_.setDataLayout(machine_->target().createDataLayout());
  }

  void emit_and_optimize(llvm::function_ref<void(llvm::Module &)> emit) {
    emit(module_);
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module_, &stream)) internal_error("in code generation: ", problems);
    run_with_stack_for(module_, [&] { machine_->optimize(module_); });
  }

  std::string listing(Listing form) {
    if (form == Listing::Assembly) return write(&Machine::assembly, *llvm::CloneModule(module_));
    std::string text;
    llvm::raw_string_ostream(text) << module_;
    return text;
  }

  /// The code generator changes the module, so this must be the last call.
  std::string finish(bool as_assembly) {
    return write(as_assembly ? &Machine::assembly : &Machine::object, module_);
  }

private:
  std::string write(std::string (Machine::*writer)(llvm::Module &), llvm::Module &source) {
    std::string bytes;
    run_with_stack_for(source, [&] { bytes = (*machine_.*writer)(source); });
    context_.throw_errors(chip_);
    return bytes;
  }

  const Chip &chip_;
  Context context_;
  llvm::Module module_;
  std::shared_ptr<Machine> machine_;
};

/// Gives `use` a Translation. It is leaked if LLVM may have been left half way through a change.
std::string translate(const LlvmBackend &backend, const Request &request,
                      llvm::function_ref<std::string(Translation &)> use) {
  prepare_for_llvm();
  LeakOnUnwind translation(std::make_unique<Translation>(backend, request));
  try {
    return use(*translation);
  } catch (const FatalError &) {
    throw;
  } catch (const Error &) {
    translation.take();
    throw;
  }
}

} // namespace

LlvmBackend::PassNames LlvmBackend::slow_passes(const llvm::Module &module) const {
  static constexpr size_t max_blocks = 400;
  if (llvm::any_of(module, [](const llvm::Function &f) { return f.size() > max_blocks; }))
    return {"loop-reduce"};
  return {};
}

std::string LlvmBackend::compile(const Request &request, Emit emit, const Observer &observe) const {
  return translate(*this, request, [&](Translation &translation) {
    translation.emit_and_optimize(emit);
    if (observe) {
      observe("ll", [&] { return translation.listing(Listing::LlvmIr); });
      observe("s", [&] { return translation.listing(Listing::Assembly); });
    }
    return translation.finish(compiles_to_assembly());
  });
}

std::string LlvmBackend::list(const Request &request, Emit emit, Listing form) const {
  return translate(*this, request, [&](Translation &translation) {
    translation.emit_and_optimize(emit);
    return translation.listing(form);
  });
}

} // namespace heddle::codegen
