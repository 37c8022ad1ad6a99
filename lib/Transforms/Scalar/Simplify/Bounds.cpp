// The rewrites that hold only for operands in some range.
#include "Transforms/Scalar/Simplify/Bounds.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"

namespace heddle::ir {
namespace {

Expr comparison(const Expr &e, Ranges &ranges) {
  auto [low, high] = range_of_difference(e[0], e[1], ranges);
  auto settled = [&](bool always, bool never) {
    return always || never ? int_constant(e.type(), always) : e;
  };
  bool equal = low == 0 && high == 0, apart = low > 0 || high < 0;
  switch (e.op()) {
  case Op::Lt: return settled(high < 0, low >= 0);
  case Op::Le: return settled(high <= 0, low > 0);
  case Op::Eq: return settled(equal, apart);
  case Op::Ne: return settled(apart, equal);
  case Op::Min: return high <= 0 ? e[0] : low >= 0 ? e[1] : e;
  default: return high <= 0 ? e[1] : low >= 0 ? e[0] : e;
  }
}

WideInt floor_quotient(WideInt a, WideInt b) { return a / b - (a % b < 0); }

enum class Part { Quotient, Remainder };

/// Flooring division of a dividend such as `8 * i + j`, whose terms are multiples of the divisor or
/// stay between two. Absent for any other.
Expr divide_terms(const Expr &dividend, WideInt divisor, Part part, Ranges &ranges) {
  Linear form = Linear::of(dividend);
  std::optional<Range> whole = form.exact_range(ranges);
  if (!whole || !whole->fits(dividend.dtype())) return {};
  Linear quotient{form.type}, rest{form.type, {}, form.constant};
  for (const auto &[atom, coefficient] : form.terms) {
    if (coefficient % divisor == 0)
      quotient.terms.push_back({atom, int64_t(coefficient / divisor)});
    else
      rest.terms.push_back({atom, coefficient});
  }
  Range left = *rest.exact_range(ranges);
  WideInt times = floor_quotient(left.low, divisor);
  if (times != floor_quotient(left.high, divisor)) return {};
  quotient.constant = int64_t(times);
  rest.constant = int64_t(rest.constant - times * divisor);
  return (part == Part::Quotient ? quotient : rest).build();
}

Expr division(const Expr &e, Ranges &ranges) {
  Part part = e.is(Op::Div) || e.is(Op::FloorDiv) ? Part::Quotient : Part::Remainder;
  Op truncating = part == Part::Quotient ? Op::Div : Op::Rem;
  Range a = ranges.of(e[0]), b = ranges.of(e[1]);
  if (a.low < 0 || b.low < 0) return e;
  if (e.op() != truncating) return fold(truncating, e.operands());
  if (a.high < b.low) return part == Part::Quotient ? int_constant(e.type(), 0) : e[0];
  if (!constant_bits(e[1]) || b.low == 0) return e;

  if (Expr divided = divide_terms(e[0], b.low, part, ranges)) return divided;
  if (std::has_single_bit(Bits(b.low)))
    return part == Part::Quotient ? e[0] >> std::countr_zero(Bits(b.low)) : e[0] & (e[1] - 1);
  if (!is_signed(e.dtype())) return e;
  // Unsigned division by a constant needs no correction for the sign, so it is cheaper.
  DType plain = integer_type(bits(e.dtype()), false);
  return cast(e.dtype(), fold(truncating, {cast(plain, e[0]), cast(plain, e[1])}));
}

/// A shift to the right and a mask of low bits are flooring divisions by a power of two.
Expr bit_field(const Expr &e, Ranges &ranges) {
  if (e.dtype() == boolean || !constant_bits(e[1])) return e;
  WideInt operand = ranges.of(e[1]).low;
  Expr divided;
  if (e.is(Op::Shr) && operand > 0 && operand < bits(e.dtype()))
    divided = divide_terms(e[0], WideInt(1) << operand, Part::Quotient, ranges);
  if (e.is(Op::And) && operand > 0 && (operand & (operand + 1)) == 0)
    divided = divide_terms(e[0], operand + 1, Part::Remainder, ranges);
  return divided ? divided : e;
}

Expr saturating(const Expr &e, Ranges &ranges) {
  Range a = ranges.of(e[0]), b = ranges.of(e.operands().back());
  if (e.is(Op::SaturatingCast))
    return (is_float(e.dtype()) ? highest_exponent(e.dtype()) >= 64 : a.fits(e.dtype()))
               ? cast(e.dtype(), e[0])
               : e;
  if (e.is(Op::SaturatingAdd))
    return Range{a.low + b.low, a.high + b.high}.fits(e.dtype()) ? e[0] + e[1] : e;
  return Range{a.low - b.high, a.high - b.low}.fits(e.dtype()) ? e[0] - e[1] : e;
}

/// Skips the middle type of two casts.
Expr double_cast(const Expr &e, Ranges &ranges) {
  const Expr &middle = e[0];
  if (!middle.is(Op::Cast) || !is_integer(middle.dtype()) || is_float(middle[0].dtype())) return e;
  const Expr &source = middle[0];
  bool keeps_value = ranges.of(source).fits(middle.dtype());
  bool keeps_bits = is_integer(e.dtype()) && bits(e.dtype()) <= bits(middle.dtype());
  // An integer is narrowed on purpose before it becomes a float, which is far cheaper.
  bool narrows = is_float(e.dtype()) && bits(middle.dtype()) <= bits(source.dtype());
  return keeps_bits || (keeps_value && !narrows) ? cast(e.dtype(), source) : e;
}

} // namespace

Expr settle_by_ranges(const Expr &e, Ranges &ranges) {
  if (is_float(e[0].dtype()) || constant_bits(e)) return e;
  if (!is_float(e.dtype()))
    if (auto [low, high] = ranges.of(e); low == high) return int_constant(e.type(), int64_t(low));

  switch (e.op()) {
  case Op::Eq:
  case Op::Ne:
  case Op::Lt:
  case Op::Le:
  case Op::Min:
  case Op::Max: return comparison(e, ranges);
  case Op::Abs: return ranges.of(e[0]).low >= 0 ? e[0] : ranges.of(e[0]).high <= 0 ? -e[0] : e;
  case Op::Div:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::FloorMod: return division(e, ranges);
  case Op::Shr:
  case Op::And: return bit_field(e, ranges);
  case Op::SaturatingAdd:
  case Op::SaturatingSub:
  case Op::SaturatingCast: return saturating(e, ranges);
  case Op::Cast: return double_cast(e, ranges);
  default: return e;
  }
}

} // namespace heddle::ir
