// `mulhi`. LLVM finds its instructions only if both operands are extended next to the product, and
// it hoists the extension of an invariant one out of the loop. So x86's vectors are spelled out.
#include "Backends/Llvm/Emit/Arithmetic.h"

#include "Target/Families.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

namespace heddle::codegen {
namespace {

/// The products of the low halves of 64-bit lanes. LLVM keeps this form together as pmuludq or
/// pmuldq.
llvm::Value *multiply_low_halves(PartBuilder &b, bool sign, llvm::Value *x, llvm::Value *y) {
  auto extended = [&](llvm::Value *v) {
    return sign ? b.CreateAShr(b.CreateShl(v, 32), 32) : b.CreateAnd(v, UINT32_MAX);
  };
  llvm::Value *left = extended(x);
  return b.CreateMul(left, extended(y));
}

/// Copies the high half of each 64-bit lane to its low half.
llvm::Value *high_halves(PartBuilder &b, llvm::Value *x) {
  int count = 2 * lanes_of(x);
  llvm::SmallVector<int, 16> order;
  for (int lane = 0; lane < count; ++lane) order.push_back(lane | 1);
  llvm::Value *halves = b.CreateBitCast(x, llvm::FixedVectorType::get(b.getInt32Ty(), count));
  return b.CreateBitCast(b.CreateShuffleVector(halves, order), x->getType());
}

llvm::Value *high_product_16(PartBuilder &b, bool sign, llvm::Value *x, llvm::Value *y) {
  using namespace llvm::Intrinsic;
  constexpr ID by_sign_and_width[2][3] = {
      {x86_sse2_pmulhu_w, x86_avx2_pmulhu_w, x86_avx512_pmulhu_w_512},
      {x86_sse2_pmulh_w, x86_avx2_pmulh_w, x86_avx512_pmulh_w_512}};
  return b.CreateIntrinsic(by_sign_and_width[sign][lanes_of(x) / 16], {x, y});
}

llvm::Value *high_product_32(PartBuilder &b, bool sign, llvm::Value *x, llvm::Value *y) {
  int lanes = lanes_of(x);
  llvm::Type *pairs = llvm::FixedVectorType::get(b.getInt64Ty(), lanes / 2);
  llvm::Value *left = b.CreateBitCast(x, pairs), *right = b.CreateBitCast(y, pairs);
  llvm::Value *odd_left = high_halves(b, left);
  llvm::Value *odd_right = llvm::getSplatValue(y) ? right : high_halves(b, right);
  llvm::Value *even = b.CreateBitCast(multiply_low_halves(b, sign, left, right), x->getType());
  llvm::Value *odd =
      b.CreateBitCast(multiply_low_halves(b, sign, odd_left, odd_right), x->getType());
  llvm::SmallVector<int, 16> order;
  for (int lane = 0; lane < lanes; ++lane) order.push_back(lane % 2 ? lanes + lane : lane + 1);
  return b.CreateShuffleVector(even, odd, order);
}

/// Long multiplication in digits of 32 bits. No sum of a product and a carry overflows.
llvm::Value *high_product_64(PartBuilder &b, bool sign, llvm::Value *x, llvm::Value *y) {
  llvm::Value *x_high = high_halves(b, x), *y_high = high_halves(b, y);
  auto times = [&](llvm::Value *p, llvm::Value *q) { return multiply_low_halves(b, false, p, q); };
  llvm::Value *carry = b.CreateLShr(times(x, y), 32);
  llvm::Value *middle = b.CreateAdd(times(x_high, y), carry);
  llvm::Value *other = times(x, y_high);
  other = b.CreateAdd(other, b.CreateAnd(middle, UINT32_MAX));
  llvm::Value *high = times(x_high, y_high);
  for (llvm::Value *part : {middle, other}) high = b.CreateAdd(high, b.CreateLShr(part, 32));
  if (!sign) return high;
  // A negative operand was read as 2^64 too large.
  high = b.CreateSub(high, b.CreateAnd(b.CreateAShr(x, 63), y));
  return b.CreateSub(high, b.CreateAnd(b.CreateAShr(y, 63), x));
}

} // namespace

llvm::Value *emit_high_product(PartBuilder &b, DType type, llvm::Value *x, llvm::Value *y) {
  bool sign = is_signed(type);
  if (has_x86_level(b.chip, X86Level::Sse2) && lanes_of(x) * bits(type) >= 128) {
    // LLVM cannot split an intrinsic that is wider than the level's registers.
    if (bits(type) == 16 && (lanes_of(x) < 32 || has_x86_level(b.chip, X86Level::Avx512)))
      return high_product_16(b, sign, x, y);
    if (bits(type) == 32) return high_product_32(b, sign, x, y);
    if (bits(type) == 64) return high_product_64(b, sign, x, y);
  }
  llvm::Type *wide = x->getType()->getExtendedType();
  llvm::Value *left = b.CreateIntCast(x, wide, sign);
  llvm::Value *product = b.CreateMul(left, b.CreateIntCast(y, wide, sign));
  return b.CreateTrunc(b.CreateLShr(product, bits(type)), x->getType());
}

} // namespace heddle::codegen
