// Integer and boolean operations. None may trap or give poison, whatever its operands.
#include "Backends/Llvm/Emit/Arithmetic.h"

#include "IR/OpTable.h"
#include "Support/Fail.h"

namespace heddle::codegen {
namespace {

using ir::Op;
namespace intrinsic = llvm::Intrinsic;

llvm::Constant *like(llvm::Value *value, int64_t number) {
  return llvm::ConstantInt::getSigned(value->getType(), number);
}

/// No chip divides vectors of integers, but a float with twice the bits gives the exact quotient.
llvm::Value *divide_as_floats(PartBuilder &b, DType type, llvm::Value *x, llvm::Value *y) {
  llvm::Type *real = x->getType()->getWithNewType(b.type_of(bits(type) == 32 ? f64 : f32));
  auto convert = [&](llvm::Value *v) {
    return is_signed(type) ? b.CreateSIToFP(v, real) : b.CreateUIToFP(v, real);
  };
  llvm::Value *dividend = convert(x);
  llvm::Value *quotient = b.CreateFDiv(dividend, convert(y));
  if (type == u32) return b.CreateFPToUI(quotient, x->getType());
  return b.CreateTrunc(b.CreateFPToSI(quotient, real->getWithNewType(b.getInt32Ty())),
                       x->getType());
}

llvm::Value *divide_unguarded(PartBuilder &b, Op op, DType type, llvm::Value *x, llvm::Value *y) {
  if (lanes_of(x) > 1 && bits(type) <= 32 && !llvm::isa<llvm::Constant>(y)) {
    llvm::Value *quotient = divide_as_floats(b, type, x, y);
    return op == Op::Div ? quotient : b.CreateSub(x, b.CreateMul(quotient, y));
  }
  if (op == Op::Div) return is_signed(type) ? b.CreateSDiv(x, y) : b.CreateUDiv(x, y);
  return is_signed(type) ? b.CreateSRem(x, y) : b.CreateURem(x, y);
}

/// A divisor of 0 or -1 could trap, so it is replaced by 1. That gives the right remainder, and a
/// select then corrects the quotient.
llvm::Value *divide(PartBuilder &b, Op op, DType type, llvm::Value *x, llvm::Value *y,
                    ir::Range divisor) {
  llvm::SmallVector<std::pair<llvm::Value *, llvm::Value *>, 2> exceptions;
  if (ir::Range{0, 0}.within(divisor)) exceptions.emplace_back(b.CreateIsNull(y), like(x, 0));
  if (ir::Range{-1, -1}.within(divisor))
    exceptions.emplace_back(b.CreateICmpEQ(y, like(y, -1)), b.CreateNeg(x));
  for (auto [applies, quotient] : exceptions) y = b.CreateSelect(applies, like(y, 1), y);
  llvm::Value *result = divide_unguarded(b, op, type, x, y);
  if (op == Op::Div)
    for (auto [applies, quotient] : exceptions) result = b.CreateSelect(applies, quotient, result);
  return result;
}

llvm::Value *shift(PartBuilder &b, Op op, DType type, llvm::Value *x, llvm::Value *count,
                   ir::Range range) {
  bool in_range = range.within({0, bits(type) - 1});
  llvm::Value *most = like(count, bits(type) - 1);
  if (op == Op::Shr && is_signed(type))
    return b.CreateAShr(x,
                        in_range ? count : b.CreateBinaryIntrinsic(intrinsic::umin, count, most));
  llvm::Value *shifted = op == Op::Shl ? b.CreateShl(x, count) : b.CreateLShr(x, count);
  return in_range ? shifted : b.CreateSelect(b.CreateICmpULE(count, most), shifted, like(x, 0));
}

} // namespace

llvm::Value *emit_integer_op(PartBuilder &b, Op op, DType type, Operands operands, ir::Range last) {
  llvm::Value *x = operands.front(), *y = operands.back();
  bool sign = is_signed(type);
  auto by_sign = [&](intrinsic::ID if_signed, intrinsic::ID if_unsigned) {
    return b.CreateBinaryIntrinsic(sign ? if_signed : if_unsigned, x, y);
  };
  switch (op) {
  case Op::Add: return b.CreateAdd(x, y);
  case Op::Sub: return b.CreateSub(x, y);
  case Op::Mul: return b.CreateMul(x, y);
  case Op::Div:
  case Op::Rem: return divide(b, op, type, x, y, last);
  case Op::Neg: return b.CreateNeg(x);
  case Op::Abs: return sign ? b.CreateBinaryIntrinsic(intrinsic::abs, x, b.getFalse()) : x;
  case Op::Min: return by_sign(intrinsic::smin, intrinsic::umin);
  case Op::Max: return by_sign(intrinsic::smax, intrinsic::umax);
  case Op::MulHi: return emit_high_product(b, type, x, y);
  case Op::SaturatingAdd: return by_sign(intrinsic::sadd_sat, intrinsic::uadd_sat);
  case Op::SaturatingSub: return by_sign(intrinsic::ssub_sat, intrinsic::usub_sat);
  case Op::Shl:
  case Op::Shr: return shift(b, op, type, x, y, last);
  case Op::Rotl: return b.CreateIntrinsic(x->getType(), intrinsic::fshl, {x, x, y});
  case Op::Rotr: return b.CreateIntrinsic(x->getType(), intrinsic::fshr, {x, x, y});
  case Op::Clz: return b.CreateBinaryIntrinsic(intrinsic::ctlz, x, b.getFalse());
  case Op::Ctz: return b.CreateBinaryIntrinsic(intrinsic::cttz, x, b.getFalse());
  case Op::Popcount: return b.CreateUnaryIntrinsic(intrinsic::ctpop, x);
  case Op::Eq: return b.CreateICmpEQ(x, y);
  case Op::Ne: return b.CreateICmpNE(x, y);
  case Op::Lt: return sign ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
  case Op::Le: return sign ? b.CreateICmpSLE(x, y) : b.CreateICmpULE(x, y);
  default: return emit_boolean_op(b, op, operands);
  }
}

llvm::Value *emit_boolean_op(PartBuilder &b, Op op, Operands operands) {
  llvm::Value *x = operands.front(), *y = operands.back();
  switch (op) {
  case Op::And:
  case Op::Min: return b.CreateAnd(x, y);
  case Op::Or:
  case Op::Max: return b.CreateOr(x, y);
  case Op::Xor:
  case Op::Ne: return b.CreateXor(x, y);
  case Op::Not: return b.CreateNot(x);
  case Op::Eq: return b.CreateNot(b.CreateXor(x, y));
  case Op::Lt: return b.CreateAnd(b.CreateNot(x), y);
  case Op::Le: return b.CreateOr(b.CreateNot(x), y);
  case Op::Select: return b.CreateXor(y, b.CreateAnd(x, b.CreateXor(operands[1], y)));
  case Op::Likely:
  case Op::Round:
  case Op::Trunc:
  case Op::Ceil:
  case Op::Floor: return x;
  default: internal_error("no code for ", info(op).name, " on integers");
  }
}

} // namespace heddle::codegen
