#include "Backends/Llvm/Emit/ShortFloats.h"

#include "Backends/Llvm/Emit/Rounding.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

namespace heddle::codegen {
namespace {

using ir::Op;

/// LLVM's own type for a short float, or null if the chip cannot convert it.
llvm::Type *native_type(PartBuilder &b, DType type, llvm::Value *like) {
  if (type == f16 && b.chip.has.f16) return like->getType()->getWithNewType(b.getHalfTy());
  if (type == bf16 && b.chip.has.bf16) return like->getType()->getWithNewType(b.getBFloatTy());
  return nullptr;
}

llvm::Value *as_f32(PartBuilder &b, llvm::Value *word) {
  return b.CreateBitCast(word, word->getType()->getWithNewType(b.getFloatTy()));
}

llvm::Value *low_half(PartBuilder &b, llvm::Value *word) {
  return b.CreateTrunc(word, word->getType()->getWithNewBitWidth(16));
}

/// Drops the low bits of a word, with ties to even.
llvm::Value *drop_bits(PartBuilder &b, llvm::Value *word, int count) {
  llvm::Value *odd = b.CreateAnd(b.CreateLShr(word, count), 1);
  llvm::Value *almost_half = llvm::ConstantInt::get(word->getType(), (1 << (count - 1)) - 1);
  return b.CreateLShr(b.CreateAdd(b.CreateAdd(word, almost_half), odd), count);
}

constexpr int f16_shift = fraction_bits(f32) - fraction_bits(f16);
constexpr uint32_t f16_rebias = (highest_exponent(f32) - highest_exponent(f16))
                                << fraction_bits(f32);

llvm::Value *widen_f16(PartBuilder &b, llvm::Value *word) {
  auto whole = [&](uint32_t value) { return llvm::ConstantInt::get(word->getType(), value); };
  llvm::Value *size = b.CreateAnd(word, 0x7fff);
  llvm::Value *rebias = b.CreateSelect(b.CreateICmpSLT(size, whole(0x7c00)), whole(f16_rebias),
                                       whole(2 * f16_rebias));
  llvm::Value *normal = as_f32(b, b.CreateAdd(b.CreateShl(size, f16_shift), rebias));
  llvm::Type *real = normal->getType();
  llvm::Value *tiny =
      b.CreateFMul(b.CreateSIToFP(size, real), llvm::ConstantFP::get(real, 0x1p-24));
  return b.CreateCopySign(b.CreateSelect(b.CreateICmpSLT(size, whole(0x400)), tiny, normal),
                          as_f32(b, b.CreateShl(word, 16)));
}

llvm::Value *narrow_f16(PartBuilder &b, llvm::Value *x) {
  llvm::Value *size = b.magnitude(x);
  llvm::Value *word = b.encoding_of(size);
  auto whole = [&](uint32_t value) { return llvm::ConstantInt::get(word->getType(), value); };
  auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  // Adding 0.5 rounds a subnormal result: the f32s just above 0.5 have the same spacing, 2^-24.
  llvm::Value *tiny = b.CreateAnd(b.encoding_of(b.CreateFAdd(size, real(0.5))), 0x7ff);
  llvm::Value *result = drop_bits(b, b.CreateSub(word, whole(f16_rebias)), f16_shift);
  result = b.CreateSelect(b.CreateFCmpOLT(size, real(0x1p-14)), tiny, result);
  result = b.CreateSelect(b.CreateFCmpOLT(size, real(0x1p16)), result, whole(0x7c00));
  result = b.CreateSelect(b.CreateFCmpUNO(x, x), whole(0x7e00), result);
  return b.CreateOr(result, b.CreateAnd(b.CreateLShr(b.encoding_of(x), 16), 0x8000));
}

llvm::Value *narrow_bf16(PartBuilder &b, llvm::Value *x) {
  llvm::Value *word = b.encoding_of(x);
  return b.CreateSelect(b.CreateFCmpUNO(x, x), llvm::ConstantInt::get(word->getType(), 0x7fc0),
                        drop_bits(b, word, 16));
}

llvm::Value *narrow_by_hand(PartBuilder &b, DType to, llvm::Value *x) {
  switch (to) {
  case f16: return low_half(b, narrow_f16(b, x));
  case bf16: return low_half(b, narrow_bf16(b, x));
  default: internal_error("no code to narrow to ", to);
  }
}

/// Narrows a number that `to` holds exactly, and records the f32 so that `widen` can reuse it.
llvm::Value *narrow_exact(PartBuilder &b, DType to, llvm::Value *x) {
  llvm::Value *result =
      to == bf16 ? low_half(b, b.CreateLShr(b.encoding_of(x), 16)) : narrow(b, to, x);
  b.widened[{result, unsigned(to)}] = x;
  return result;
}

} // namespace

llvm::Value *as_native(PartBuilder &b, DType type, llvm::Value *x) {
  llvm::Type *native = native_type(b, type, x);
  return native ? b.CreateBitCast(x, native) : nullptr;
}

llvm::Value *widen(PartBuilder &b, DType from, llvm::Value *x) {
  if (llvm::Value *known = b.widened.lookup({x, unsigned(from)});
      known && !llvm::isa<llvm::Constant>(x))
    return known;
  if (llvm::Value *native = from == f16 ? as_native(b, from, x) : nullptr)
    return b.CreateFPExt(native, x->getType()->getWithNewType(b.getFloatTy()));
  llvm::Value *word = b.CreateZExt(x, x->getType()->getWithNewBitWidth(32));
  switch (from) {
  case f16: return widen_f16(b, word);
  case bf16: return as_f32(b, b.CreateShl(word, 16));
  default: internal_error("no code to widen ", from);
  }
}

llvm::Value *narrow(PartBuilder &b, DType to, llvm::Value *x) {
  if (x->getType()->getScalarType()->isDoubleTy()) x = to_odd_f32(b, x);
  llvm::Type *native = native_type(b, to, x);
  if (!native) return narrow_by_hand(b, to, x);
  return b.encoding_of(b.CreateFPTrunc(x, native));
}

llvm::Value *emit_short_float_op(PartBuilder &b, Op op, DType type, Operands operands) {
  llvm::Value *x = operands.front(), *y = operands.back();
  uint64_t sign = uint64_t(1) << (bits(type) - 1), size = sign - 1;
  if (op == Op::Neg) return b.CreateXor(x, sign);
  if (op == Op::Abs) return b.CreateAnd(x, size);
  if (op == Op::CopySign) return b.CreateOr(b.CreateAnd(x, size), b.CreateAnd(y, sign));

  bool is_basic = op == Op::Add || op == Op::Sub || op == Op::Mul;
  bool is_test = info(op).rule == ir::TypeRule::Test;
  bool is_native = native_type(b, type, x) && (is_basic || (is_test && b.chip.has.short_compares));
  auto reals = llvm::map_to_vector<2>(operands, [&](llvm::Value *operand) {
    return is_native ? as_native(b, type, operand) : widen(b, type, operand);
  });
  llvm::Value *result = emit_float_op(b, op, f32, reals);
  if (is_test) return result;
  if (is_native) return b.encoding_of(result);
  return is_basic || op == Op::Div || op == Op::Sqrt ? narrow(b, type, result)
                                                     : narrow_exact(b, type, result);
}

} // namespace heddle::codegen
