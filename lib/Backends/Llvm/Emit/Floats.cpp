// Float operations, and conversions between numbers.
#include "Backends/Llvm/Emit/Arithmetic.h"

#include "Backends/Llvm/Emit/Rounding.h"
#include "Backends/Llvm/Emit/ShortFloats.h"
#include "Backends/Llvm/Emit/Sleef.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

namespace heddle::codegen {
namespace {

using ir::Op;
namespace intrinsic = llvm::Intrinsic;

bool is_ordinary_constant(llvm::Value *value) {
  const llvm::APFloat *number = nullptr;
  return llvm::PatternMatch::match(value, llvm::PatternMatch::m_APFloat(number)) &&
         !number->isNaN() && !number->isZero();
}

/// AVX-512's `vrange` orders the zeros but ignores a quiet NaN, so a mask puts the NaNs back.
llvm::Value *greatest_by_range(PartBuilder &b, llvm::Value *x, llvm::Value *y) {
  constexpr int signed_maximum = 0b0101, usual_rounding = 4;
  llvm::Value *ordered = b.CreateBitCast(b.CreateFCmpORD(x, y), b.getIntNTy(lanes_of(x)));
  return b.CreateIntrinsic(lanes_of(x) == 16 ? intrinsic::x86_avx512_mask_range_ps_512
                                             : intrinsic::x86_avx512_mask_range_pd_512,
                           {x, y, b.getInt32(signed_maximum),
                            llvm::ConstantFP::getNaN(x->getType()), ordered,
                            b.getInt32(usual_rounding)});
}

/// x86's min and max give their second operand if both are zeros or either is NaN. Running the
/// instruction in both orders and merging the bits is shorter than LLVM's expansion of
/// `llvm.minimum`.
llvm::Value *extreme(PartBuilder &b, bool greatest, llvm::Value *x, llvm::Value *y) {
  if (b.chip.has.ieee_min_max) return greatest ? b.CreateMaximum(x, y) : b.CreateMinimum(x, y);
  auto instruction = [&](llvm::Value *first, llvm::Value *second) {
    auto wins = greatest ? llvm::CmpInst::FCMP_OGT : llvm::CmpInst::FCMP_OLT;
    return b.CreateSelect(b.CreateFCmp(wins, first, second), first, second);
  };
  if (is_ordinary_constant(x)) return instruction(x, y);
  if (is_ordinary_constant(y)) return instruction(y, x);
  if (greatest && has_x86_level(b.chip, X86Level::Avx512) &&
      x->getType()->getPrimitiveSizeInBits() == 512)
    return greatest_by_range(b, x, y);

  llvm::Value *one = b.encoding_of(instruction(x, y));
  llvm::Value *other = b.encoding_of(instruction(y, x));
  llvm::Value *merged = b.CreateOr(one, other);
  if (greatest) {
    llvm::APInt sign = llvm::APInt::getSignMask(x->getType()->getScalarSizeInBits());
    merged = b.CreateXor(merged, b.CreateAnd(b.CreateXor(one, other), sign));
  }
  return b.CreateBitCast(merged, x->getType());
}

llvm::Value *extreme_number(PartBuilder &b, bool greatest, llvm::Value *x, llvm::Value *y) {
  auto unless_nan = [&](llvm::Value *value, llvm::Value *instead) {
    if (is_ordinary_constant(value)) return value;
    return b.CreateSelect(b.CreateFCmpUNO(value, value), instead, value);
  };
  llvm::Value *left = unless_nan(x, y);
  return extreme(b, greatest, left, unless_nan(y, x));
}

/// Saturates with selects, because LLVM scalarises its own saturating conversion.
llvm::Value *float_to_integer(PartBuilder &b, DType to, llvm::Value *x) {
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
  case Op::Max: return extreme(b, op == Op::Max, x, y);
  case Op::FMin:
  case Op::FMax: return extreme_number(b, op == Op::FMax, x, y);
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

llvm::Value *emit_cast(PartBuilder &b, DType to, DType from, llvm::Value *x, ir::Range range) {
  if (is_short_float(from)) return emit_cast(b, to, f32, widen(b, from, x), range);
  if (is_short_float(to))
    return is_float(from) ? narrow(b, to, x) : integer_to_short_float(b, to, from, x, range);
  llvm::Type *type = x->getType()->getWithNewType(b.type_of(to));
  if (is_float(from)) return is_float(to) ? b.CreateFPCast(x, type) : float_to_integer(b, to, x);
  if (is_float(to)) return integer_to_float(b, type, x, range);
  return b.CreateIntCast(x, type, is_signed(from));
}

} // namespace heddle::codegen
