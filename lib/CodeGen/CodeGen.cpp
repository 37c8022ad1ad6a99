#include "CodeGen/CodeGen.h"

#include "CodeGen/Jit.h"
#include "CodeGen/Machine.h"
#include "CodeGen/Module.h"
#include "CodeGen/Optimize.h"
#include "Support/Chip.h"
#include "Support/Fail.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

namespace heddle::codegen {
namespace {

/// LLVM selects and schedules instructions in time that grows with the square or the cube of a
/// block's length.
void cut_long_blocks(llvm::Function &function) {
  constexpr int most_instructions = 400;
  llvm::SmallVector<llvm::Instruction *> cuts;
  for (llvm::BasicBlock &block : function) {
    int length = 0;
    for (llvm::Instruction &instruction :
         make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end()))
      if (++length % most_instructions == 0) cuts.push_back(&instruction);
  }
  // LLVM would join the parts again, but for their addresses being stored.
  for (llvm::Instruction *cut : llvm::reverse(cuts)) {
    llvm::Constant *address = llvm::BlockAddress::get(cut->getParent()->splitBasicBlock(cut));
    function.getParent()->insertGlobalVariable(new llvm::GlobalVariable(
        address->getType(), true, llvm::GlobalValue::PrivateLinkage, address, "cut"));
  }
}

/// LLVM would sink the prologue to the first block that needs the stack. The loop with which it
/// probes a large frame overwrites r11, whatever the blocks before it have put there.
void pin_prologue(llvm::Function &function) {
  if (function.size() < 2) return;
  llvm::BasicBlock &entry = function.getEntryBlock();
  llvm::Constant *zero = llvm::ConstantInt::get(llvm::Type::getInt8Ty(function.getContext()), 0);
  auto *slot = new llvm::AllocaInst(zero->getType(), 0, "pin", entry.begin());
  new llvm::StoreInst(zero, slot, /*isVolatile=*/true, entry.getTerminator()->getIterator());
}

/// A request's optimised module.
class Translation {
public:
  explicit Translation(const Request &request)
      : machine_(borrow_machine(request.target)), module_("heddle", context_) {
    module_.setTargetTriple(machine_->getTargetTriple());
    module_.setDataLayout(machine_->createDataLayout());
    sites = emit_module(module_, request.function, request.target, request.fast_math);
    tune_for(Chip::of(request.target));
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module_, &stream)) internal_error("in code generation: ", problems);
    optimize(module_, *machine_);
    for (llvm::Function &function : module_) {
      cut_long_blocks(function);
      pin_prologue(function);
    }
  }

  std::vector<detail::AllocationSite> sites;

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream(text) << module_;
    return text;
  }

  std::string generate(llvm::CodeGenFileType kind) {
    llvm::SmallString<0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, kind))
      internal_error("LLVM cannot generate code for this target");
    passes.run(module_);
    return std::string(bytes);
  }

private:
  void tune_for(const Chip &chip) {
    static const llvm::StringRef host = llvm::sys::getHostCPUName();
    for (llvm::Function &function : module_)
      if (!function.isDeclaration())
        function.addFnAttr("tune-cpu", chip.name.empty() ? host : llvm::StringRef(chip.name));
  }

  std::shared_ptr<llvm::TargetMachine> machine_;
  llvm::LLVMContext context_;
  llvm::Module module_;
};

} // namespace

detail::NativeCode jit(const Request &request) {
  Translation translation(request);
  detail::NativeCode code = link_object(translation.generate(llvm::CodeGenFileType::ObjectFile));
  code.sites = std::move(translation.sites);
  return code;
}

std::string llvm_ir(const Request &request) { return Translation(request).text(); }

std::string assembly(const Request &request) {
  return Translation(request).generate(llvm::CodeGenFileType::AssemblyFile);
}

} // namespace heddle::codegen
