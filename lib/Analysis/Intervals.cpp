#include "Analysis/Intervals.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// Only the innermost comparisons of an expression are kept.
constexpr size_t max_limits = 3;
/// Past this many expressions, the others are known only by their ranges.
constexpr size_t max_intervals = 96;
/// A constant bound that is larger than this says little more than the type does.
constexpr int64_t max_useful_bound = 1 << 20;

bool is_bounded(const Interval &x) { return x.low && x.high; }
bool is_unconditional(const Interval &x) { return constant_int(x.premise) == 1; }
Interval unbounded() { return {.premise = bool_constant(true)}; }

/// True for a cast that keeps every value of its operand's type.
bool is_widening(const Expr &e) {
  return e.is(Op::Cast) && is_integer(e.dtype()) && is_integer(e[0].dtype()) &&
         Range::of(e[0].dtype()).fits(e.dtype());
}

/// All but the bounds of a result that is monotonic in both operands.
Interval joined(const Interval &a, const Interval &b) {
  Interval result{.premise = a.premise == b.premise ? a.premise : a.premise & b.premise,
                  .is_tight = a.is_tight && b.is_tight,
                  .counters = a.counters};
  for (const Expr &counter : b.counters) {
    // Two operands that move with one counter may not reach their bounds together.
    if (std::ranges::count(a.counters, counter) != 0)
      result.is_tight = false;
    else
      result.counters.push_back(counter);
  }
  return result;
}

} // namespace

void Comparisons::assume(const Expr &condition, bool truth, int reach) {
  if (reach == 0 || condition.type().is_vector()) return;
  bool negates = condition.is(Op::Not);
  if (fixes_operands(condition, truth))
    for (const Expr &part : condition.operands()) assume(part, truth != negates, reach - 1);
  if ((!condition.is(Op::Lt) && !condition.is(Op::Le)) || !is_integer(condition[0].dtype())) return;

  const Expr &lesser = condition[truth ? 0 : 1], &greater = condition[truth ? 1 : 0];
  int gap = condition.is(Op::Lt) == truth;
  add(lesser, &Entry::highs, {greater, -gap});
  add(greater, &Entry::lows, {lesser, gap});
}

void Comparisons::add(const Expr &bounded, std::vector<Limit> Entry::*side, const Limit &limit) {
  if (is_constant(bounded)) return;
  const Entry *known = entries_.find(bounded);
  Entry entry = known ? *known : Entry();
  std::vector<Limit> &limits = entry.*side;
  if (limits.size() == max_limits) limits.erase(limits.begin());
  limits.push_back(limit);
  entries_.set(bounded, std::move(entry));
  if (is_widening(bounded)) add(bounded[0], side, limit);
}

bool Intervals::is_invariant(const Expr &e) {
  if (is_float(e.dtype()) || e.type().is_vector()) return false;
  if (!is_operation(e)) return is_constant(e) || is_known_(e);
  if (auto known = invariants_.find(e); known != invariants_.end()) return known->second;
  bool all = std::ranges::all_of(e.operands(), [&](const Expr &x) { return is_invariant(x); });
  return invariants_[e] = all;
}

Expr Intervals::at_most(const Expr &a, const Expr &b) {
  Range gap = range_of_difference(b, a, ranges_);
  return gap.low >= 0 || gap.high < 0 ? bool_constant(gap.low >= 0) : le(a, b);
}

Interval Intervals::of(const Expr &e) {
  // Comparisons may form a cycle, which meets this entry and ends.
  auto [entry, is_new] = intervals_.try_emplace(e, unbounded());
  if (!is_new) return entry->second;
  if (is_invariant(e)) return intervals_[e] = of_invariant(e);

  Interval result = unbounded();
  const Comparisons::Entry *known = comparisons_.find(e);
  bool has_room = intervals_.size() <= max_intervals;
  if (has_room && known && known->counter) result = of_counter(*known->counter);
  if (has_room && is_operation(e) && !is_float(e[0].dtype()) && !e[0].type().is_vector())
    result = of_operation(e);
  auto is_too_deep = [](const Expr &part) { return part && part.depth() > bind_depth; };
  if (constant_int(result.premise) == 0 ||
      std::ranges::any_of(std::array{result.low, result.high, result.premise}, is_too_deep))
    result = unbounded();
  narrow_by_range(result, ranges_.of(e));
  if (has_room && known) narrow_by_comparisons(result, *known);
  return intervals_[e] = result;
}

Interval Intervals::of_invariant(const Expr &e) {
  Expr value = cast(i64, e);
  Expr premise = ranges_.of(e).fits(i64) ? bool_constant(true) : le(0, value);
  return {value, value, premise, true};
}

Interval Intervals::of_counter(const Counter &counter) {
  Interval begin = of(counter.begin), end = of(counter.end), result = joined(begin, end);
  result.counters.push_back(counter.variable);
  Range steps = ranges_.of(counter.step);
  bool falls = steps.high <= 0;
  if (!falls && steps.low < 0) {
    Interval step = of(counter.step);
    if (!step.low) return unbounded();
    result.premise = result.premise & step.premise & le(0, step.low);
    result.is_tight = false;
  }
  // These wrap only for a loop that does not run.
  if (falls) {
    result.low = end.low ? end.low + 1 : end.low;
    result.high = begin.high;
  } else {
    result.low = begin.low;
    result.high = end.high ? end.high - 1 : end.high;
  }
  if (steps.within({-1, 1})) return result;
  if (!is_invariant(counter.begin) || !is_invariant(counter.step) || !is_bounded(result)) {
    result.is_tight = false;
    return result;
  }
  Expr &last = falls ? result.low : result.high;
  last = last - exact(Op::Sub, last, counter.begin, result.premise) % counter.step;
  return result;
}

Interval Intervals::of_operation(const Expr &e) {
  switch (e.op()) {
  case Op::Cast:
  case Op::Bitcast: return of_cast(e);
  case Op::Add:
  case Op::Sub:
  case Op::Neg: {
    Interval a = e.is(Op::Neg) ? of_invariant(index_constant(0)) : of(e[0]),
             b = of(e.operands().back());
    if (!is_bounded(a) || !is_bounded(b)) break;
    Op op = e.is(Op::Add) ? Op::Add : Op::Sub;
    if (op == Op::Sub) std::swap(b.low, b.high);
    Interval sum = joined(a, b);
    sum.low = exact(op, a.low, b.low, sum.premise);
    sum.high =
        a.low == a.high && b.low == b.high ? sum.low : exact(op, a.high, b.high, sum.premise);
    return fitted(sum, e.dtype());
  }
  case Op::Mul: return fitted(of_product(of(e[0]), of(e[1])), e.dtype());
  case Op::Shl: {
    if (!is_invariant(e[1])) break;
    Expr count = cast(i64, e[1]);
    Interval factor = of_invariant(1 << count);
    factor.premise = lt(cast(u64, count), bits(e.dtype()) - 1);
    return fitted(of_product(of(e[0]), factor), e.dtype());
  }
  case Op::Div:
  case Op::Shr:
  case Op::Rem: return of_division(e);
  case Op::And: return of_mask(e);
  case Op::Or:
  case Op::Xor: {
    Interval a = of(e[0]), b = of(e[1]), result = joined(a, b);
    if (!is_bounded(a) || !is_bounded(b)) break;
    Expr zero = index_constant(0);
    // The result has no bit above the operands' highest.
    Expr all_ones = cast(i64, int_constant(u64, -1) >> cast(u64, fold(Op::Clz, {a.high | b.high})));
    return {zero, all_ones, result.premise & at_most(zero, a.low) & at_most(zero, b.low)};
  }
  case Op::Min:
  case Op::Max: {
    Interval a = of(e[0]), b = of(e[1]), result = joined(a, b);
    auto choose = [&](const Expr &x, const Expr &y, bool one_is_enough) {
      return x && y ? extreme(e.op(), x, y) : !one_is_enough ? Expr() : x ? x : y;
    };
    result.low = choose(a.low, b.low, e.is(Op::Max));
    result.high = choose(a.high, b.high, e.is(Op::Min));
    // A clamp would make up for a wrap, so a right kernel may fail the premise.
    result.is_tight = result.is_tight && is_unconditional(result);
    return result;
  }
  case Op::Select: {
    if (Expr modulus = modulus_of(e)) {
      Interval m = of(modulus);
      if (!is_bounded(m)) break;
      return {index_constant(0), m.high - 1, m.premise & at_most(index_constant(1), m.low)};
    }
    Interval a = of_arm(e[1], e[0], true), b = of_arm(e[2], e[0], false), result = joined(a, b);
    if (a.low && b.low) result.low = extreme(Op::Min, a.low, b.low);
    if (a.high && b.high) result.high = extreme(Op::Max, a.high, b.high);
    result.is_tight = false;
    return result;
  }
  default: break;
  }
  return unbounded();
}

Interval Intervals::of_arm(const Expr &arm, const Expr &condition, bool truth) {
  if (arms_left_ == 0) return of(arm);
  --arms_left_;
  Comparisons::Scope scope(comparisons_);
  comparisons_.assume(condition, truth);
  Intervals where_chosen(comparisons_, ranges_, is_known_);
  where_chosen.arms_left_ = arms_left_ / 2;
  return where_chosen.of(arm);
}

Interval Intervals::of_cast(const Expr &e) {
  if (!is_integer(e.dtype()) || !is_integer(e[0].dtype())) return unbounded();
  Interval operand = of(e[0]);
  return ranges_.of(e[0]).fits(e.dtype()) ? operand : fitted(operand, e.dtype());
}

Interval Intervals::of_product(const Interval &a, const Interval &b) {
  if (!is_bounded(a) || !is_bounded(b)) return unbounded();
  Interval result = joined(a, b);
  auto times = [&](const Expr &x, const Expr &y) { return exact(Op::Mul, x, y, result.premise); };
  if (ranges_.of(a.low).low >= 0 && ranges_.of(b.low).low >= 0) {
    result.low = times(a.low, b.low);
    result.high = times(a.high, b.high);
    return result;
  }
  auto ends = [](const Interval &x) {
    return x.low == x.high ? Exprs{x.low} : Exprs{x.low, x.high};
  };
  for (const Expr &x : ends(a))
    for (const Expr &y : ends(b)) {
      Expr corner = times(x, y);
      result.low = result.low ? extreme(Op::Min, result.low, corner) : corner;
      result.high = result.high ? extreme(Op::Max, result.high, corner) : corner;
    }
  return result;
}

Interval Intervals::of_division(const Expr &e) {
  Interval a = of(e[0]), b = of(e[1]);
  if (!is_bounded(b)) return unbounded();
  Expr is_usual = at_most(index_constant(e.is(Op::Shr) ? 0 : 1), b.low);
  if (e.is(Op::Rem)) {
    Interval rest{index_constant(0), b.high - 1, b.premise & is_usual};
    if (ranges_.of(e[0]).low >= 0) return rest;
    if (a.low)
      rest.premise = rest.premise & a.premise & at_most(rest.low, a.low);
    else
      rest.low = -rest.high;
    return rest;
  }
  if (b.low != b.high) return unbounded();
  Interval result = joined(a, b);
  result.premise = result.premise & is_usual;
  // A quotient of a value that has wrapped may still be a right index, as in a hash.
  result.is_tight = result.is_tight && is_unconditional(result);
  if (a.low) result.low = fold(e.op(), {a.low, b.low});
  if (a.high) result.high = fold(e.op(), {a.high, b.low});
  return result;
}

Interval Intervals::of_mask(const Expr &e) {
  Interval mask = of(e[is_invariant(e[0]) ? 0 : 1]);
  if (!is_bounded(mask)) return unbounded();
  Expr zero = index_constant(0);
  return {zero, mask.high, mask.premise & at_most(zero, mask.low)};
}

Interval Intervals::fitted(Interval x, DType type) {
  if (!is_bounded(x)) return unbounded();
  Range all = Range::of(type);
  Expr fits = at_most(index_constant(int64_t(all.low)), x.low) &
              at_most(x.high, index_constant(int64_t(std::min<WideInt>(all.high, INT64_MAX))));
  x.premise = x.premise & fits;
  // Authors let these types wrap on purpose.
  if (constant_int(fits) != 1 && (!is_signed(type) || bits(type) < 32)) x.is_tight = false;
  return x;
}

void Intervals::narrow_by_range(Interval &x, Range range) {
  bool has_low = range.low >= -max_useful_bound && range.low <= max_useful_bound;
  bool has_high = range.high >= -max_useful_bound && range.high <= max_useful_bound;
  // The range can stand in where the premise fails, so that the bounds always hold.
  if (has_low && has_high && !x.is_tight && !is_unconditional(x)) {
    Expr least = index_constant(int64_t(range.low)), most = index_constant(int64_t(range.high));
    auto or_else = [&](const Expr &bound, const Expr &fallback) {
      Expr inside = bound ? extreme(Op::Min, extreme(Op::Max, bound, least), most) : fallback;
      return constant_int(inside) == constant_int(fallback) ? fallback
                                                            : select(x.premise, inside, fallback);
    };
    x = {or_else(x.low, least), or_else(x.high, most), bool_constant(true)};
  }
  if (!is_bounded(x)) x.is_tight = false;
  if (!x.low && has_low) x.low = index_constant(int64_t(range.low));
  if (!x.high && has_high) x.high = index_constant(int64_t(range.high));
}

void Intervals::narrow_by_comparisons(Interval &x, const Comparisons::Entry &known) {
  auto narrow = [&](Expr Interval::*side, Op keep, const std::vector<Comparisons::Limit> &limits) {
    for (const auto &[value, offset] : limits) {
      Interval limit = of(value);
      if (!(limit.*side)) continue;
      // This wraps only if the comparison cannot hold, or for a u64, whose bound is then looser.
      Expr bound = limit.*side + offset;
      Expr narrowed = x.*side ? extreme(keep, x.*side, bound) : bound;
      if (narrowed == x.*side) continue;
      x.*side = narrowed;
      x.premise = joined(x, limit).premise;
      x.is_tight = false;
    }
  };
  narrow(&Interval::low, Op::Max, known.lows);
  narrow(&Interval::high, Op::Min, known.highs);
}

Expr Intervals::exact(Op op, const Expr &a, const Expr &b, Expr &premise) {
  auto hull = [&](Range x, Range y) {
    auto at = [&](WideInt p, WideInt q) {
      return op == Op::Add ? p + q : op == Op::Sub ? p - q : p * q;
    };
    auto [low, high] =
        std::minmax({at(x.low, y.low), at(x.low, y.high), at(x.high, y.low), at(x.high, y.high)});
    return Range{low, high};
  };
  Expr result = fold(op, {a, b});
  if (hull(ranges_.of(a), ranges_.of(b)).fits(i64)) return result;
  if (op == Op::Mul) {
    premise = premise & eq(fold(Op::MulHi, {a, b}), result >> 63);
    return result;
  }
  // One test that a term is modest serves for all the sums that it is in.
  Modest x = as_modest(a), y = as_modest(b);
  Expr both_modest = x.premise & y.premise;
  premise = premise & both_modest;
  if (Range sum = hull(x.range, y.range); sum.within({INT64_MIN / 4, INT64_MAX / 4}))
    modest_.try_emplace(result, Modest{sum, both_modest});
  return result;
}

Intervals::Modest Intervals::as_modest(const Expr &e) {
  constexpr int64_t most = int64_t(1) << 56;
  if (auto known = modest_.find(e); known != modest_.end()) return known->second;
  if (Range range = ranges_.of(e); range.within({-most, most})) return {range, bool_constant(true)};
  return modest_[e] = {{-most, most}, le(cast(u64, e + most), 2 * most)};
}

Expr Intervals::extreme(Op op, const Expr &a, const Expr &b) {
  Range gap = range_of_difference(a, b, ranges_);
  if (op == Op::Min ? gap.high <= 0 : gap.low >= 0) return a;
  if (op == Op::Min ? gap.low >= 0 : gap.high <= 0) return b;
  return fold(op, {a, b});
}

} // namespace heddle::ir
