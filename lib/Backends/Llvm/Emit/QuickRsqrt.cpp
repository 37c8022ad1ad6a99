// `rsqrt` under fast_math: the chip's estimate and one step of Newton's method.
#include "Backends/Llvm/Emit/Arithmetic.h"

#include "Target/Families.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

namespace heddle::codegen {
namespace {

/// `x` fills a register. A chip uses one kind of instruction at all widths, so that a loop's tail
/// gives the same bits as its body.
llvm::Value *estimate_rsqrt(PartBuilder &b, llvm::Value *x) {
  using namespace llvm::Intrinsic;
  int lanes = lanes_of(x);
  if (!has_x86_level(b.chip, X86Level::Avx512))
    return b.CreateIntrinsic(lanes == 8 ? x86_avx_rsqrt_ps_256 : x86_sse_rsqrt_ps, {x});
  constexpr ID by_width[] = {x86_avx512_rsqrt14_ps_128, x86_avx512_rsqrt14_ps_256,
                             x86_avx512_rsqrt14_ps_512};
  llvm::Value *all_lanes = llvm::Constant::getAllOnesValue(b.getIntNTy(std::max(lanes, 8)));
  return b.CreateIntrinsic(by_width[lanes / 8], {x, x, all_lanes});
}

} // namespace

llvm::Value *emit_quick_rsqrt(PartBuilder &b, llvm::Value *x) {
  llvm::Type *type = x->getType();
  auto number = [&](double value) { return llvm::ConstantFP::get(type, value); };
  if (!has_x86_level(b.chip, X86Level::Sse2))
    return b.CreateFDiv(number(1), b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x));

  llvm::Value *estimate = nullptr;
  if (int lanes = lanes_of(x); lanes == 1) {
    estimate = b.CreateExtractElement(estimate_rsqrt(b, b.CreateVectorSplat(4, x)), uint64_t(0));
  } else {
    llvm::Value *filled =
        b.CreateShuffleVector(x, llvm::createSequentialMask(0, lanes, std::max(4 - lanes, 0)));
    estimate =
        b.CreateShuffleVector(estimate_rsqrt(b, filled), llvm::createSequentialMask(0, lanes, 0));
  }
  llvm::Value *root = b.CreateFMul(x, estimate), *half = b.CreateFMul(estimate, number(-0.5));
  llvm::Value *factor = b.chip.has.fma ? b.CreateFMA(root, half, number(1.5))
                                       : b.CreateFAdd(b.CreateFMul(root, half), number(1.5));
  // An estimate of 0 or infinity is right already, but makes the factor NaN or -infinity.
  factor = b.CreateSelect(b.CreateFCmpOGT(factor, number(0.5)), factor, number(0.5));
  return b.CreateFMul(estimate, factor);
}

} // namespace heddle::codegen
