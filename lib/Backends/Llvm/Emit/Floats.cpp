// Float operations, and conversions between numbers.
#include "Backends/Llvm/Emit/Arithmetic.h"

#include "Backends/Llvm/Emit/Extremes.h"
#include "Backends/Llvm/Emit/Rounding.h"
#include "Backends/Llvm/Emit/ShortFloats.h"
#include "Backends/Llvm/Emit/Sleef.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <llvm/IR/PatternMatch.h>

#include <cmath>

namespace heddle::codegen {
namespace {

using ir::Op;
namespace intrinsic = llvm::Intrinsic;

/// Clamps the float first, as far as its range requires. LLVM would scalarise its own saturating
/// conversion.
llvm::Value *clamp_to_integer(PartBuilder &b, DType to, llvm::Value *x, const FloatRange &range) {
  using namespace llvm::PatternMatch;
  llvm::Type *real = x->getType();
  // The conversion can round too. The limits are whole, so clamping may come before that.
  llvm::Value *unrounded = nullptr;
  bool rounds = to != u32 && bits(to) <= 32 &&
                match(x, m_Intrinsic<intrinsic::roundeven>(m_Value(unrounded)));
  if (rounds) x = unrounded;
  auto keep_if = [&](llvm::CmpInst::Predicate test, double bound) {
    llvm::Constant *instead = llvm::ConstantFP::get(real, bound);
    x = b.CreateSelect(b.CreateFCmp(test, x, instead), x, instead);
  };
  int size_bits = bits(to) - is_signed(to);
  double limit = std::ldexp(1, size_bits), least = is_signed(to) ? -limit : 0;
  if (range.may_be_nan && is_signed(to)) keep_if(llvm::CmpInst::FCMP_ORD, 0);
  if (range.low < least || (range.may_be_nan && !is_signed(to)))
    keep_if(llvm::CmpInst::FCMP_OGT, least);
  bool holds_highest = size_bits <= real->getFPMantissaWidth(), may_overflow = range.high >= limit;
  if (may_overflow && holds_highest) keep_if(llvm::CmpInst::FCMP_OLT, limit - 1);

  int width = std::max(bits(to), 32);
  llvm::Type *whole = real->getWithNewType(b.getIntNTy(width));
  bool fits_signed = size_bits < width || range.high < limit / 2;
  llvm::Value *result = rounds        ? b.CreateIntrinsic(whole, intrinsic::lrint, {x})
                        : fits_signed ? b.CreateFPToSI(x, whole)
                                      : b.CreateFPToUI(x, whole);
  if (may_overflow && !holds_highest)
    result = b.CreateSelect(b.CreateFCmpOGE(x, llvm::ConstantFP::get(real, limit)),
                            llvm::ConstantInt::get(whole, highest_bits(to)), result);
  return b.CreateTrunc(result, real->getWithNewType(b.type_of(to)), "", !is_signed(to),
                       is_signed(to));
}

/// For a GPU: converts first, and replaces the results that are out of range.
llvm::Value *convert_and_mend(PartBuilder &b, DType to, llvm::Value *x) {
  llvm::Type *real = x->getType();
  llvm::Type *whole = real->getWithNewType(b.getIntNTy(std::max(bits(to), 32)));
  llvm::Value *result =
      is_signed(to) || bits(to) < 32 ? b.CreateFPToSI(x, whole) : b.CreateFPToUI(x, whole);
  auto replace = [&](llvm::CmpInst::Predicate test, double bound, Bits by) {
    result = b.CreateSelect(b.CreateFCmp(test, x, llvm::ConstantFP::get(real, bound)),
                            llvm::ConstantInt::get(whole, by, is_signed(to)), result);
  };
  double limit = std::ldexp(1, bits(to) - is_signed(to));
  replace(llvm::CmpInst::FCMP_OGE, limit, highest_bits(to));
  if (is_signed(to)) replace(llvm::CmpInst::FCMP_OLE, -limit, lowest_bits(to));
  replace(is_signed(to) ? llvm::CmpInst::FCMP_UNO : llvm::CmpInst::FCMP_ULE, 0, 0);
  return b.CreateTrunc(result, real->getWithNewType(b.type_of(to)));
}

llvm::Value *integer_to_float(PartBuilder &b, llvm::Type *to, llvm::Value *x, ir::Range range) {
  llvm::Type *from = x->getType();
  bool is_long = from->getScalarSizeInBits() == 64;
  if (lanes_of(x) > 1 && is_long && !b.chip.has.i64_to_float) {
    if (range.fits(i32)) return b.CreateSIToFP(b.CreateTrunc(x, from->getWithNewBitWidth(32)), to);
    if (range.within(ir::fits_mantissa)) {
      // Integers this small are the low bits of the f64s around 1.5 * 2^52.
      llvm::Type *real = from->getWithNewType(b.getDoubleTy());
      llvm::Constant *bias = llvm::ConstantFP::get(real, 0x1.8p52);
      llvm::Value *biased = b.CreateBitCast(b.CreateAdd(x, b.CreateBitCast(bias, from)), real);
      return b.CreateFPTrunc(b.CreateFSub(biased, bias), to);
    }
  }
  bool reads_as_signed = range.fits(integer_type(int(from->getScalarSizeInBits()), true));
  return reads_as_signed ? b.CreateSIToFP(x, to) : b.CreateUIToFP(x, to);
}

/// Converts by way of an f32 or an f64 that holds enough of the integer to avoid double rounding.
llvm::Value *integer_to_short_float(PartBuilder &b, DType to, DType from, llvm::Value *x,
                                    ir::Range range) {
  constexpr int64_t max_in_f32 = 1 << 24;
  // An integer that an f32 must round is beyond the range of a type such as f16 anyway.
  if (highest_exponent(to) < 24 || range.within({-max_in_f32, max_in_f32}))
    return narrow(b, to, emit_cast(b, f32, from, x, range));
  if (bits(from) == 64 && !range.within(ir::fits_mantissa)) {
    x = to_odd_53_bits(b, x, is_signed(from));
    range = ir::Range::of(from);
  }
  return narrow(b, to, emit_cast(b, f64, from, x, range));
}

} // namespace

llvm::Value *emit_float_op(PartBuilder &b, Op op, DType type, Operands operands) {
  if (is_short_float(type)) return emit_short_float_op(b, op, type, operands);
  if (op == Op::Rsqrt) return emit_quick_rsqrt(b, operands[0]);
  // A GPU's `frem` is not exact.
  if (b.chip.is_gpu() && (!info(op).is_exact() || op == Op::FMod))
    return emit_vendor_call(b, op, operands);
  if (!info(op).is_exact()) return emit_sleef_call(b, op, operands);
  llvm::Value *x = operands.front(), *y = operands.back();
  auto call = [&](intrinsic::ID id) { return b.CreateIntrinsic(x->getType(), id, operands); };
  auto round = [&](intrinsic::ID id) -> llvm::Value * {
    return b.chip.has.rounding ? call(id) : emulate_rounding(b, op, x);
  };
  bool is_vector = lanes_of(x) > 1;
  switch (op) {
  // No flags, even with fast_math: LLVM would reorder the steps of our own expansions too.
  case Op::Add: return b.CreateFAdd(x, y);
  case Op::Sub: return b.CreateFSub(x, y);
  case Op::Mul: return b.CreateFMul(x, y);
  case Op::Div: return b.CreateFDiv(x, y);
  case Op::Neg: return b.CreateFNeg(x);
  case Op::Abs: return call(intrinsic::fabs);
  case Op::Min:
  case Op::Max:
  case Op::FMin:
  case Op::FMax: return emit_extreme(b, op, {x}, {y});
  case Op::Eq: return b.CreateFCmpOEQ(x, y);
  case Op::Ne: return b.CreateFCmpUNE(x, y);
  case Op::Lt: return b.CreateFCmpOLT(x, y);
  case Op::Le: return b.CreateFCmpOLE(x, y);
  case Op::Round: return round(intrinsic::roundeven);
  case Op::Trunc: return round(intrinsic::trunc);
  case Op::Ceil: return round(intrinsic::ceil);
  case Op::Floor: return round(intrinsic::floor);
  case Op::Fma:
    if (is_vector && type == f32 && !b.chip.has.fma) return emulate_fma(b, operands);
    return call(intrinsic::fma);
  case Op::Sqrt: return call(intrinsic::sqrt);
  case Op::CopySign: return call(intrinsic::copysign);
  case Op::FMod: return is_vector ? emit_sleef_call(b, op, operands) : b.CreateFRem(x, y);
  default: internal_error("no code for ", info(op).name, " on floats");
  }
}

llvm::Value *emit_cast(PartBuilder &b, DType to, DType from, llvm::Value *x, ir::Range range,
                       const FloatRange &reals) {
  if (is_short_float(from)) return emit_cast(b, to, f32, widen(b, from, x), range);
  if (is_short_float(to))
    return is_float(from) ? narrow(b, to, x) : integer_to_short_float(b, to, from, x, range);
  llvm::Type *type = x->getType()->getWithNewType(b.type_of(to));
  if (is_float(from) && is_float(to)) return b.CreateFPCast(x, type);
  if (is_float(from))
    return b.chip.is_gpu() ? convert_and_mend(b, to, x) : clamp_to_integer(b, to, x, reals);
  if (is_float(to)) return integer_to_float(b, type, x, range);
  return b.CreateIntCast(x, type, is_signed(from));
}

} // namespace heddle::codegen
