#include "Analysis/RangeChecks.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// Sums of a few numbers this small do not wrap.
constexpr int64_t modest = int64_t(1) << 60;

bool is_modest(const std::optional<Range> &range) {
  return range && range->within({-modest, modest});
}

/// The same number as a sum of i64s. Absent if a narrower sum may have wrapped.
Expr as_index(const Expr &e, Ranges &ranges) {
  if (e.type() == Type(i64)) return e;
  Linear sum = Linear::of(e);
  std::optional<Range> range = sum.exact_range(ranges);
  if (!range || !range->fits(e.dtype()) || !range->fits(i64)) return {};
  sum.type = i64;
  for (auto &[atom, coefficient] : sum.terms) {
    bool only_narrows =
        atom.is(Op::Cast) && atom[0].type() == Type(i64) && ranges.of(atom[0]).fits(atom.dtype());
    atom = only_narrows ? Expr(atom[0]) : cast(i64, atom);
  }
  return sum.build();
}

/// An i64 that compares with modest numbers as this integer does.
Expr clamped_index(const Expr &e) {
  if (bits(e.dtype()) < 64) return cast(i64, e);
  return max(cast(i64, min(e, 4 * modest)), -4 * modest);
}

} // namespace

std::optional<RangeCheck> RangeCheck::of(const Expr &comparison, const Expr &variable,
                                         const Dependents &varying, Ranges &ranges) {
  bool is_strict = comparison.is(Op::Lt), is_equation = comparison.is(Op::Eq);
  if (!is_strict && !is_equation && !comparison.is(Op::Le)) return std::nullopt;
  if (comparison.type().is_vector() || !is_integer(comparison[0].dtype())) return std::nullopt;
  int side = varying.contains(comparison[0]) ? 0 : 1;
  const Expr &moving = comparison[side], &limit = comparison[1 - side];
  if (varying.contains(limit)) return std::nullopt;

  Expr index = as_index(moving, ranges);
  bool is_bounds_check = !index && is_strict && side == 0 && moving.dtype() == u64 &&
                         moving.is(Op::Cast) && moving[0].dtype() == i64;
  if (is_bounds_check) index = moving[0];
  if (!index) return std::nullopt;
  Linear offset = Linear::difference(index, variable);
  auto varies = [&](const Linear::Term &term) { return varying.contains(term.atom); };
  if (std::ranges::any_of(offset.terms, varies)) return std::nullopt;

  bool cannot_wrap = is_modest(ranges.of(variable)) && is_modest(offset.exact_range(ranges));
  if (is_bounds_check)
    return RangeCheck{offset.build(), index_constant(0), cast(i64, limit),
                      cannot_wrap && is_modest(ranges.of(limit))};
  if (!cannot_wrap) return std::nullopt;
  RangeCheck check{.offset = offset.build(), .is_exact = true};
  if (side == 0 || is_equation) check.high = clamped_index(limit) + int64_t(!is_strict);
  if (side == 1 || is_equation) check.low = clamped_index(limit) + int64_t(is_strict);
  return check;
}

Expr RangeCheck::passes_up_to(const Expr &count) const {
  Expr test = low ? le(low, offset) : bool_constant(true);
  // Given `offset <= high`, their difference can wrap only to a negative number.
  return high ? test & le(offset, high) & le(count, high - offset) : test;
}

Expr run_is_below(const Expr &first, int64_t step, int count, const Expr &limit) {
  if (step < INT32_MIN || step > INT32_MAX) return {};
  int64_t span = std::abs(step) * (count - 1);
  return lt(step < 0 ? first - span : first, max(limit, span) - span);
}

Expr narrow_index_is_below(const Expr &index, const Expr &limit) {
  // Read as unsigned, a negative index is at least half of the range, at either width.
  int width = bits(index.dtype());
  DType type = integer_type(width, false);
  return lt(cast(type, index), cast(type, min(limit, int64_t(1) << (width - 1))));
}

} // namespace heddle::ir
