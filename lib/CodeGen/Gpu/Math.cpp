#include "CodeGen/Gpu/Math.h"

#include "CodeGen/Gpu/Gpu.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

namespace heddle::codegen {

llvm::Value *emit_vendor_call(PieceBuilder &b, ir::Op op, Operands operands) {
  const Gpu &gpu = Gpu::of(b.chip);
  if (MathLibrary library = gpu.math_library(); library.bitcode.empty())
    fail({}, info(op).name, " on ", b.chip.target().name(), " needs ", library.origin,
         "; install it and build Heddle again");
  llvm::Type *type = operands[0]->getType();
  llvm::SmallVector<llvm::Type *, 2> parameters(operands.size(), type);
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          gpu.math_symbol(info(op).name, type->isFloatTy() ? f32 : f64),
                          llvm::FunctionType::get(type, parameters, false)),
                      operands);
}

void link_vendor_math(llvm::Module &module, const Chip &chip) {
  MathLibrary library = Gpu::of(chip).math_library();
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
    function->removeFnAttr(llvm::Attribute::NoInline);
    function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

} // namespace heddle::codegen
