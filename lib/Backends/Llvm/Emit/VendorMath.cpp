#include "Backends/Llvm/Emit/VendorMath.h"

#include "Backends/Llvm/Gpu.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

namespace heddle::codegen {
namespace {

/// With all that it calls. The libraries have no recursion.
size_t inlined_length(const llvm::Function &function) {
  size_t length = 0;
  for (const llvm::Instruction &each : instructions(function)) {
    const auto *call = llvm::dyn_cast<llvm::CallInst>(&each);
    length +=
        1 + (call && call->getCalledFunction() ? inlined_length(*call->getCalledFunction()) : 0);
  }
  return length;
}

/// A long function with many calls is emitted once.
bool fits_inline(const llvm::Function &function) {
  constexpr size_t short_length = 40, few_calls = 4, max_copied = 3000;
  size_t calls = llvm::count_if(function.users(), [](const llvm::User *user) {
    const auto *call = llvm::dyn_cast<llvm::CallInst>(user);
    return call && call->getFunction()->hasKernelCallingConv();
  });
  if (calls <= few_calls) return true;
  size_t length = inlined_length(function);
  return length <= short_length || calls * length <= max_copied;
}

} // namespace

/// Empty inline assembly does it, since LLVM's arithmetic fence fails to compile for AMD.
llvm::Value *opaque(llvm::IRBuilderBase &b, llvm::Value *x, const char *constraint) {
  auto *type = llvm::FunctionType::get(x->getType(), x->getType(), false);
  llvm::CallInst *call = b.CreateCall(llvm::InlineAsm::get(type, "", constraint, false), x);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

llvm::Value *emit_vendor_call(PartBuilder &b, ir::Op op, Operands given) {
  const Gpu &gpu = Gpu::of(b.chip);
  // On a constant, LLVM would compute exactly what the chip only approximates.
  auto hide = [&](llvm::Value *x) { return opaque(b, x, gpu.identity_constraint(x->getType())); };
  return gpu.math(b, op, llvm::map_to_vector<2>(given, hide));
}

llvm::Value *call_library(PartBuilder &b, ir::Op op, Operands operands, std::string_view suffix) {
  MathLibrary library = Gpu::of(b.chip).math_library();
  if (library.bitcode.empty())
    fail({}, info(op).name, " on ", b.chip.target().name(), " needs ", library.origin,
         "; install it and build Heddle again");
  llvm::Type *type = operands[0]->getType();
  llvm::SmallVector<llvm::Type *, 2> parameters(operands.size(), type);
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          concat(library.prefix, info(op).name, suffix),
                          llvm::FunctionType::get(type, parameters, false)),
                      operands);
}

void link_vendor_math(llvm::Module &module, const MathLibrary &library) {
  if (llvm::none_of(module, [&](auto &f) { return f.getName().starts_with(library.prefix); }))
    return;

  auto vendor = llvm::getLazyBitcodeModule({library.bitcode, "math"}, module.getContext());
  if (!vendor) fail({}, "cannot read ", library.origin, ": ", toString(vendor.takeError()));
  (*vendor)->setTargetTriple(module.getTargetTriple());
  (*vendor)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*vendor), llvm::Linker::LinkOnlyNeeded))
    fail({}, "cannot link ", library.origin);

  for (llvm::GlobalObject &object : module.global_objects()) {
    auto *function = llvm::dyn_cast<llvm::Function>(&object);
    if (object.isDeclaration() || (function && function->hasKernelCallingConv())) continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (!function) continue;
    bool is_inlined = !function->getName().starts_with(library.prefix) || fits_inline(*function);
    function->removeFnAttr(is_inlined ? llvm::Attribute::NoInline : llvm::Attribute::AlwaysInline);
    function->addFnAttr(is_inlined ? llvm::Attribute::AlwaysInline : llvm::Attribute::NoInline);
    // These would override the chip's own, with its workarounds.
    if (!is_inlined) function->removeFnAttr("target-features");
  }
}

} // namespace heddle::codegen
