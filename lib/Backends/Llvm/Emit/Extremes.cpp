// x86's min and max give their second operand if both are zeros or either is NaN. Each sequence
// here mends only those of the two cases that can arise. LLVM's expansion of `llvm.maximum` is
// longer.
#include "Backends/Llvm/Emit/Extremes.h"

#include "Target/Families.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {
namespace {

using ir::Op;

bool has_range_instruction(const Chip &chip) {
  return has_x86_level(chip, X86Level::Avx512) && chip.vector_bits == 512;
}

/// AVX-512's `vrange` orders the zeros but ignores a quiet NaN, so a mask puts the NaNs back.
llvm::Value *greatest_by_range(PartBuilder &b, llvm::Value *x, llvm::Value *y) {
  constexpr int signed_maximum = 0b0101, usual_rounding = 4;
  llvm::Value *ordered = b.CreateBitCast(b.CreateFCmpORD(x, y), b.getIntNTy(lanes_of(x)));
  return b.CreateIntrinsic(lanes_of(x) == 16 ? llvm::Intrinsic::x86_avx512_mask_range_ps_512
                                             : llvm::Intrinsic::x86_avx512_mask_range_pd_512,
                           {x, y, b.getInt32(signed_maximum),
                            llvm::ConstantFP::getNaN(x->getType()), ordered,
                            b.getInt32(usual_rounding)});
}

/// `first` if it wins outright, and otherwise `second`. It is one instruction.
llvm::Value *winner(PartBuilder &b, bool greatest, llvm::Value *first, llvm::Value *second) {
  auto wins = greatest ? llvm::CmpInst::FCMP_OGT : llvm::CmpInst::FCMP_OLT;
  return b.CreateSelect(b.CreateFCmp(wins, first, second), first, second);
}

/// All ones, which is a NaN, in the lanes where either operand is NaN.
llvm::Value *unordered_bits(PartBuilder &b, llvm::Value *x, llvm::Value *y) {
  return b.CreateSExt(b.CreateFCmpUNO(x, y), b.encoding_of(x)->getType());
}

class Extreme {
public:
  Extreme(PartBuilder &b, bool greatest) : b_(b), greatest_(greatest) {}

  llvm::Value *propagating_nan(const KnownFloat &x, const KnownFloat &y) {
    if (b_.chip.has.ieee_min_max)
      return greatest_ ? b_.CreateMaximum(x.value, y.value) : b_.CreateMinimum(x.value, y.value);
    if (greatest_ && max_clears_sign(x.range, y.range)) return with_clear_sign(x, y);
    for (const auto &[first, second] : {std::tie(x, y), std::tie(y, x)})
      if (!first.range.may_be_nan && orders_zeros(first, second)) return pick(first, second);
    if (greatest_ && has_range_instruction(b_.chip) &&
        x.value->getType()->getPrimitiveSizeInBits() == 512)
      return greatest_by_range(b_, x.value, y.value);

    return on_vectors(x, y, [&](const KnownFloat &x, const KnownFloat &y) {
      if (!greatest_) return both_ways(x, y);
      llvm::Value *result = orders_zeros(x, y)   ? b_.encoding_of(pick(x, y))
                            : orders_zeros(y, x) ? b_.encoding_of(pick(y, x))
                                                 : both_ways(x, y);
      if (!x.range.may_be_nan && !y.range.may_be_nan) return result;
      return b_.CreateOr(result, unordered_bits(b_, x.value, y.value));
    });
  }

  llvm::Value *ignoring_nan(KnownFloat x, KnownFloat y) {
    if (!b_.chip.has.ieee_min_max)
      for (const auto &[first, second] : {std::tie(x, y), std::tie(y, x)})
        if (!second.range.may_be_nan && orders_zeros(first, second)) return pick(first, second);
    auto replace_nan = [&](KnownFloat &operand, const KnownFloat &instead) {
      if (!operand.range.may_be_nan) return;
      llvm::Value *is_nan = b_.CreateFCmpUNO(operand.value, operand.value);
      operand = {b_.CreateSelect(is_nan, instead.value, operand.value)};
    };
    replace_nan(x, y);
    replace_nan(y, x);
    if (b_.chip.has.ieee_min_max) return propagating_nan(x, y);
    // If a NaN is left, both operands have its bits.
    return on_vectors(x, y,
                      [&](const KnownFloat &x, const KnownFloat &y) { return both_ways(x, y); });
  }

private:
  llvm::Value *pick(const KnownFloat &first, const KnownFloat &second) {
    return winner(b_, greatest_, first.value, second.value);
  }

  /// True if `second` is the right one of any two zeros that these can be.
  bool orders_zeros(const KnownFloat &first, const KnownFloat &second) const {
    double wanted = greatest_ ? 0.0 : -0.0;
    return !first.range.may_be(wanted) || !second.range.may_be(-wanted);
  }

  /// The two orders differ only for zeros and NaNs. Merging their bits orders the zeros, and for a
  /// minimum it keeps a NaN too.
  llvm::Value *both_ways(const KnownFloat &x, const KnownFloat &y) {
    llvm::Value *one = b_.encoding_of(pick(x, y)), *other = b_.encoding_of(pick(y, x));
    return greatest_ ? b_.CreateAnd(one, other) : b_.CreateOr(one, other);
  }

  llvm::Value *with_clear_sign(const KnownFloat &x, const KnownFloat &y) {
    for (const auto &[first, second] : {std::tie(x, y), std::tie(y, x)})
      if (!first.range.may_be_nan && first.range.has_clear_sign()) {
        bool is_clear = !second.range.may_be_negative_nan && orders_zeros(first, second);
        return is_clear ? pick(first, second) : b_.magnitude(pick(first, second));
      }
    // As signed integers, floats with a clear sign are in order and above all others, NaNs last.
    return on_vectors(x, y, [&](const KnownFloat &x, const KnownFloat &y) {
      llvm::Value *left = b_.encoding_of(x.value);
      return b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, left, b_.encoding_of(y.value));
    });
  }

  /// `action` gives the bits of the result. A CPU's scalars are put in vectors for it, or LLVM
  /// would move them to the integer registers and back.
  llvm::Value *
  on_vectors(KnownFloat x, KnownFloat y,
             llvm::function_ref<llvm::Value *(const KnownFloat &, const KnownFloat &)> action) {
    llvm::Type *type = x.value->getType();
    if (type->isVectorTy() || b_.chip.is_gpu()) return b_.CreateBitCast(action(x, y), type);
    auto *vector = llvm::FixedVectorType::get(type, 128 / type->getScalarSizeInBits());
    for (KnownFloat *operand : {&x, &y})
      operand->value = b_.CreateInsertElement(vector, operand->value, uint64_t(0));
    return b_.CreateExtractElement(b_.CreateBitCast(action(x, y), vector), uint64_t(0));
  }

  PartBuilder &b_;
  bool greatest_;
};

} // namespace

llvm::Value *emit_extreme(PartBuilder &b, Op op, KnownFloat x, KnownFloat y) {
  // Those of 16-bit floats come with no range, so their constants are recognised here.
  for (KnownFloat *operand : {&x, &y}) {
    const llvm::APFloat *number = nullptr;
    using namespace llvm::PatternMatch;
    if (match(operand->value, m_APFloat(number)) && !number->isNaN())
      operand->range = {number->convertToDouble(), number->convertToDouble(), false, false};
  }
  Extreme extreme(b, op == Op::Max || op == Op::FMax);
  return op == Op::Min || op == Op::Max ? extreme.propagating_nan(x, y)
                                        : extreme.ignoring_nan(x, y);
}

bool merges_maxima(const Chip &chip, size_t count, const FloatRange &total,
                   const FloatRange &terms) {
  return count >= 2 && !chip.has.ieee_min_max && !has_range_instruction(chip) && terms.may_be_nan &&
         !max_clears_sign(total, terms);
}

llvm::Value *emit_greatest_of_all(PartBuilder &b, llvm::Value *total, const VectorParts &terms) {
  llvm::Value *top = nullptr, *signs = nullptr, *nans = nullptr;
  for (size_t i = 0; i < terms.size(); i += 2) {
    llvm::Value *x = terms[i], *y = terms[i + 1];
    llvm::Value *pair = winner(b, true, x, y), *unordered = unordered_bits(b, x, y);
    llvm::Value *bits = b.encoding_of(x);
    bits = b.CreateAnd(bits, b.encoding_of(y));
    top = top ? winner(b, true, top, pair) : pair;
    signs = signs ? b.CreateAnd(signs, bits) : bits;
    nans = nans ? b.CreateOr(nans, unordered) : unordered;
  }
  // As the second operand, the total keeps its NaN or its +0. A term whose sign is clear clears the
  // result's.
  llvm::Value *result = b.encoding_of(winner(b, true, top, total));
  signs =
      b.CreateOr(signs, llvm::APInt::getSignedMaxValue(total->getType()->getScalarSizeInBits()));
  return b.CreateBitCast(b.CreateOr(b.CreateAnd(result, signs), nans), total->getType());
}

} // namespace heddle::codegen
