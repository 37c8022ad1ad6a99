// x86 converts a NaN, and any float that no i32 holds, to the least i32. So one test of the least
// result covers several registers, where clamping would take three instructions for each.
#include "Backends/Llvm/Emit/QuickCasts.h"

#include "Analysis/Ranges.h"
#include "Target/Families.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

VectorParts emit_quick_cast(PartBuilder &b, DType to, const VectorParts &x, const FloatRange &range,
                            llvm::function_ref<VectorParts()> careful) {
  namespace intrinsic = llvm::Intrinsic;
  using namespace llvm::PatternMatch;
  bool is_wide = lanes_of(x[0]) == 16;
  if (x.size() < 2 || lanes_of(x[0]) < 8 || !range.may_be_nan || !is_signed(to) || bits(to) > 32 ||
      !has_x86_level(b.chip, is_wide ? X86Level::Avx512 : X86Level::Avx2))
    return {};

  VectorParts whole = map_parts(x, [&](llvm::Value *part) {
    bool rounds = match(part, m_Intrinsic<intrinsic::roundeven>(m_Value(part)));
    if (!is_wide)
      return b.CreateIntrinsic(
          rounds ? intrinsic::x86_avx_cvt_ps2dq_256 : intrinsic::x86_avx_cvtt_ps2dq_256, {part});
    constexpr int current_rounding = 4;
    llvm::Value *unused = llvm::PoisonValue::get(part->getType()->getWithNewType(b.getInt32Ty()));
    return b.CreateIntrinsic(rounds ? intrinsic::x86_avx512_mask_cvtps2dq_512
                                    : intrinsic::x86_avx512_mask_cvttps2dq_512,
                             {part, unused, b.getInt16(0xffff), b.getInt32(current_rounding)});
  });
  llvm::Value *least = whole[0];
  for (llvm::Value *part : llvm::drop_begin(whole))
    least = b.CreateBinaryIntrinsic(intrinsic::smin, least, part);

  auto saturated = [&] {
    auto [low, high] = ir::Range::of(to);
    return map_parts(b.regroup(whole, b.part_lanes(bits(to), lanes_of(x))), [&](llvm::Value *part) {
      auto limit = [&](ir::WideInt value) {
        return llvm::ConstantInt::getSigned(part->getType(), int64_t(value));
      };
      part = b.CreateBinaryIntrinsic(intrinsic::smin, part, limit(high));
      part = b.CreateBinaryIntrinsic(intrinsic::smax, part, limit(low));
      return b.CreateTrunc(part, part->getType()->getWithNewBitWidth(bits(to)));
    });
  };
  llvm::Value *has_failed = b.join_lanes(
      ir::Op::Or,
      {b.CreateICmpEQ(least, llvm::ConstantInt::getSigned(least->getType(), INT32_MIN))});
  return b.choose(b.CreateNot(has_failed), saturated, careful, true);
}

} // namespace heddle::codegen
