#include "Backends/Llvm/Emit/Rounding.h"

#include <cmath>

namespace heddle::codegen {
namespace {

using ir::Op;

/// Rounds to odd, given the nearest float and its rounding error. An error of NaN counts as 0.
llvm::Value *to_odd(PartBuilder &b, llvm::Value *nearest, llvm::Value *error,
                    llvm::Value *is_too_large) {
  llvm::Value *encoding = b.encoding_of(nearest);
  llvm::Value *odd =
      b.CreateOr(b.CreateAdd(encoding, b.CreateSExt(is_too_large, encoding->getType())), 1);
  llvm::Value *is_inexact = b.CreateFCmpONE(error, llvm::Constant::getNullValue(error->getType()));
  return b.CreateBitCast(b.CreateSelect(is_inexact, odd, encoding), nearest->getType());
}

} // namespace

llvm::Value *to_odd_f32(PartBuilder &b, llvm::Value *x) {
  llvm::Value *nearest = b.CreateFPTrunc(x, x->getType()->getWithNewType(b.getFloatTy()));
  llvm::Value *back = b.CreateFPExt(nearest, x->getType());
  llvm::Value *size = b.magnitude(x);
  llvm::Value *error = b.CreateFSub(size, b.magnitude(back));
  return to_odd(b, nearest, error,
                b.CreateFCmpOLT(error, llvm::Constant::getNullValue(x->getType())));
}

llvm::Value *to_odd_53_bits(PartBuilder &b, llvm::Value *x, bool is_signed) {
  constexpr uint64_t spare = (1 << 11) - 1, most = uint64_t(1) << 53;
  auto whole = [&](uint64_t value) { return llvm::ConstantInt::get(x->getType(), value); };
  llvm::Value *sticky = b.CreateAdd(b.CreateAnd(x, spare), whole(spare));
  llvm::Value *fits = is_signed ? b.CreateICmpULT(b.CreateAdd(x, whole(most)), whole(2 * most))
                                : b.CreateICmpULT(x, whole(most));
  return b.CreateSelect(fits, x, b.CreateAnd(b.CreateOr(x, sticky), ~spare));
}

llvm::Value *emulate_fma(PartBuilder &b, Operands operands) {
  llvm::Type *narrow = operands[0]->getType(), *wide = narrow->getWithNewType(b.getDoubleTy());
  auto x = llvm::map_to_vector<3>(operands, [&](llvm::Value *v) { return b.CreateFPExt(v, wide); });
  // The product is exact, and Knuth's two-sum gives what the sum loses.
  llvm::Value *product = b.CreateFMul(x[0], x[1]), *sum = b.CreateFAdd(product, x[2]);
  llvm::Value *share = b.CreateFSub(sum, product), *lost = b.CreateFSub(x[2], share);
  llvm::Value *error = b.CreateFAdd(b.CreateFSub(product, b.CreateFSub(sum, share)), lost);
  llvm::Value *is_too_large =
      b.CreateFCmpOLT(b.CreateFMul(error, sum), llvm::Constant::getNullValue(wide));
  return b.CreateFPTrunc(to_odd(b, sum, error, is_too_large), narrow);
}

llvm::Value *emulate_rounding(PartBuilder &b, Op op, llvm::Value *x) {
  auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  // Every float of this magnitude or more is an integer, so adding it rounds away the fraction.
  llvm::Value *limit = real(std::ldexp(1, x->getType()->getFPMantissaWidth() - 1));
  llvm::Value *size = b.magnitude(x), *target = op == Op::Trunc ? size : x;
  llvm::Value *nearest = b.CreateCopySign(b.CreateFSub(b.CreateFAdd(size, limit), limit), target);
  if (op != Op::Round) {
    llvm::Value *is_past =
        op == Op::Ceil ? b.CreateFCmpOLT(nearest, target) : b.CreateFCmpOGT(nearest, target);
    nearest =
        b.CreateFAdd(nearest, b.CreateSelect(is_past, real(op == Op::Ceil ? 1 : -1), real(0)));
  }
  return b.CreateSelect(b.CreateFCmpOLT(size, limit), b.CreateCopySign(nearest, x), x);
}

} // namespace heddle::codegen
