// Symbolic bounds on an integer, in terms of values that are known at an earlier point.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Loops.h"
#include "Support/ScopedMap.h"

#include <functional>

namespace heddle::ir {

/// The comparisons that hold at one point, filed under the expressions that they bound. Those are
/// told apart by node.
class Comparisons {
public:
  /// `value + offset`, without wrapping.
  struct Limit {
    Expr value;
    int offset = 0;
  };
  struct Entry {
    std::vector<Limit> lows, highs; ///< Inclusive.
    std::optional<Counter> counter;
  };

  /// Forgets, at its end, what was assumed during its life.
  class Scope : ScopedMap<Expr, Entry>::Scope {
  public:
    explicit Scope(Comparisons &known) : ScopedMap<Expr, Entry>::Scope(known.entries_) {}
  };

  void assume(const Expr &condition, bool truth = true, int reach = 8);
  void assume(const Counter &counter) { entries_.set(counter.variable, {.counter = counter}); }
  void assume_equal(const Expr &variable, const Expr &value) {
    entries_.set(variable, {{{value}}, {{value}}});
  }
  const Entry *find(const Expr &e) const { return entries_.find(e); }

private:
  void add(const Expr &bounded, std::vector<Limit> Entry::*side, const Limit &);

  ScopedMap<Expr, Entry> entries_;
};

/// Inclusive bounds, as i64s. Either may be absent.
struct Interval {
  Expr low, high;
  /// The bounds are right if this holds. It says mostly that no step wraps.
  Expr premise;
  /// True if some iteration reaches each bound, given that all loops are rectangular and that the
  /// value is computed in each iteration. It is a guide to speed, and not a proof.
  bool is_tight = false;
  Exprs counters; ///< Those that it moves with.
};

/// Interval arithmetic on expressions, as in Halide's bounds inference, but exact about wrapping.
///
///   for i in 0..rows { for j in 0..cols { A[i * stride + j] } }
///
/// With `stride` positive this gives 0 and `(rows - 1) * stride + cols - 1`, and the premise that
/// neither the product nor the sum overflows.
class Intervals {
public:
  /// `is_known` tells which variables the bounds may use.
  Intervals(Comparisons &comparisons, Ranges &ranges, std::function<bool(const Expr &)> is_known)
      : comparisons_(comparisons), ranges_(ranges), is_known_(std::move(is_known)) {}

  Interval of(const Expr &);
  /// True if `e` can be computed from the known variables. One that involves floats cannot, since
  /// another copy of it might round differently.
  bool is_invariant(const Expr &e);
  /// `a <= b`, or a constant if the ranges settle that.
  Expr at_most(const Expr &a, const Expr &b);
  /// A Min or a Max, or one of its operands if the ranges settle which.
  Expr extreme(Op, const Expr &a, const Expr &b);

private:
  /// A range that is far from wrapping, and that holds under a premise.
  struct Modest {
    Range range;
    Expr premise;
  };

  Interval of_invariant(const Expr &);
  Interval of_counter(const Counter &);
  Interval of_operation(const Expr &);
  /// An arm of a select, given its condition.
  Interval of_arm(const Expr &arm, const Expr &condition, bool truth);
  Interval of_cast(const Expr &);
  Interval of_product(const Interval &a, const Interval &b);
  Interval of_division(const Expr &);
  Interval of_mask(const Expr &);
  /// Adds to the premise that the result of a step fits its type.
  Interval fitted(Interval, DType);
  void narrow_by_range(Interval &, Range);
  void narrow_by_comparisons(Interval &, const Comparisons::Entry &);
  /// An Add, a Sub or a Mul of i64s. It adds to the premise that it does not wrap.
  Expr exact(Op, const Expr &a, const Expr &b, Expr &premise);
  Modest as_modest(const Expr &);

  Comparisons &comparisons_;
  Ranges &ranges_;
  std::function<bool(const Expr &)> is_known_;
  int arms_left_ = 4; ///< Each arm starts afresh, so only a few get their conditions.
  std::unordered_map<Expr, bool> invariants_;
  std::unordered_map<Expr, Interval> intervals_;
  std::unordered_map<Expr, Modest> modest_;
};

} // namespace heddle::ir
