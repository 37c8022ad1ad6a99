#include "Backends/Llvm/Emit/VendorMath.h"

#include "Backends/Llvm/Emit/Gpu.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <cmath>
#include <numbers>

namespace heddle::codegen {
namespace {

/// libdevice's is off by more than an ULP, and gives no whole number for 0.125. With x = m * 2^e,
/// and m near 1, this is e + 2 atanh(s) / ln 2, where s = (m - 1) / (m + 1). What is computed to
/// twice the precision has a `_rest`.
llvm::Value *emit_log2_f64(PartBuilder &b, llvm::Value *x) {
  llvm::Type *type = x->getType();
  auto number = [&](double value) { return llvm::ConstantFP::get(type, value); };
  auto fma = [&](llvm::Value *p, llvm::Value *q, llvm::Value *r) {
    return b.CreateIntrinsic(type, llvm::Intrinsic::fma, {p, q, r});
  };
  constexpr double scale = 2 * std::numbers::log2e, scale_rest = 0x1.777d0ffda0d24p-55;

  llvm::Value *parts = b.CreateIntrinsic(llvm::Intrinsic::frexp, {type, b.getInt32Ty()}, {x});
  llvm::Value *m = b.CreateExtractValue(parts, 0), *e = b.CreateExtractValue(parts, 1);
  llvm::Value *is_low = b.CreateFCmpOLT(m, number(std::numbers::sqrt2 / 2));
  m = b.CreateSelect(is_low, b.CreateFAdd(m, m), m);
  e = b.CreateSIToFP(b.CreateSub(e, b.CreateZExt(is_low, e->getType())), type);

  llvm::Value *f = b.CreateFSub(m, number(1));
  llvm::Value *inverse = b.CreateFDiv(number(1), b.CreateFAdd(m, number(1)));
  llvm::Value *s = b.CreateFMul(f, inverse), *square = b.CreateFMul(s, s);
  llvm::Value *s_rest = b.CreateFMul(fma(b.CreateFNeg(s), f, fma(s, number(-2), f)), inverse);
  llvm::Value *series = number(scale / 23);
  for (int k = 21; k > 1; k -= 2) series = fma(series, square, number(scale / k));

  llvm::Value *sum = fma(s, number(scale), e);
  llvm::Value *sum_rest = fma(s, number(scale), b.CreateFSub(e, sum));
  sum_rest = fma(s, fma(series, square, number(scale_rest)), fma(s_rest, number(scale), sum_rest));

  llvm::Value *infinity = number(INFINITY);
  llvm::Value *otherwise = b.CreateSelect(b.CreateFCmpOEQ(x, infinity), x, number(NAN));
  otherwise = b.CreateSelect(b.CreateFCmpOEQ(x, number(0)), number(-INFINITY), otherwise);
  return b.CreateSelect(b.CreateAnd(b.CreateFCmpOGT(x, number(0)), b.CreateFCmpOLT(x, infinity)),
                        b.CreateFAdd(sum, sum_rest), otherwise);
}

} // namespace

/// LLVM's arithmetic fence fails to compile for AMD.
llvm::Value *hidden(PartBuilder &b, llvm::Value *x) {
  const char *registers = b.chip.family == &amd_family ? "=v,0"
                          : x->getType()->isFloatTy()  ? "=f,0"
                                                       : "=d,0";
  auto *type = llvm::FunctionType::get(x->getType(), x->getType(), false);
  llvm::CallInst *call = b.CreateCall(llvm::InlineAsm::get(type, "", registers, false), x);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

llvm::Value *emit_vendor_call(PartBuilder &b, ir::Op op, Operands given) {
  // On a constant, LLVM would compute exactly what the chip only approximates.
  auto operands = llvm::map_to_vector<2>(given, [&](llvm::Value *x) { return hidden(b, x); });
  if (op == ir::Op::Log2 && b.chip.family == &nvidia_family && operands[0]->getType()->isDoubleTy())
    return emit_log2_f64(b, operands[0]);
  const Gpu &gpu = Gpu::of(b.chip);
  // lower-intrin leaves this one only under fast_math.
  if (op == ir::Op::Exp2 && operands[0]->getType()->isFloatTy())
    return gpu.quick_exp2(b, operands[0]);
  if (MathLibrary library = gpu.math_library(); library.bitcode.empty())
    fail({}, info(op).name, " on ", b.chip.target().name(), " needs ", library.origin,
         "; install it and build Heddle again");
  llvm::Type *type = operands[0]->getType();
  llvm::SmallVector<llvm::Type *, 2> parameters(operands.size(), type);
  llvm::Value *result =
      b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                       gpu.math_symbol(info(op).name, type->isFloatTy() ? f32 : f64),
                       llvm::FunctionType::get(type, parameters, false)),
                   operands);
  // ocml's give +0 for -0.
  bool loses_sign = b.chip.family == &amd_family && (op == ir::Op::Expm1 || op == ir::Op::Log1p);
  return loses_sign ? b.CreateCopySign(result, operands[0]) : result;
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
