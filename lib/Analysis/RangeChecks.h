// Comparisons that confine a loop's variable to an interval.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Dependents.h"

namespace heddle::ir {

/// A comparison restated as `low <= variable + offset < high`, in i64. One bound may be absent.
/// Where the restated form holds, so does the comparison.
struct RangeCheck {
  Expr offset, low, high;
  /// True if the two are equivalent, and a bound minus the offset cannot wrap.
  bool is_exact = false;

  /// Recognises `<`, `<=` and `==` where the variable's side cannot wrap, and the bounds check
  /// `u64(variable + offset) < limit` even where it can. `varying` holds the variable and all else
  /// that changes in the loop, and the result uses none of it.
  static std::optional<RangeCheck> of(const Expr &comparison, const Expr &variable,
                                      const Dependents &varying, Ranges &);

  /// A test that the check passes for each value from 0 to `count - 1`. It never passes wrongly.
  Expr passes_up_to(const Expr &count) const;
};

/// A test that `count` u64s, from `first` on in steps of `step`, are all below `limit`. It never
/// passes wrongly, and takes one comparison. Absent if the step is vast.
Expr run_is_below(const Expr &first, int64_t step, int count, const Expr &limit);

/// The bounds check `u64(index) < limit`, at the width of a signed index of under 64 bits. The
/// limit must be below 2^63.
Expr narrow_index_is_below(const Expr &index, const Expr &limit);

} // namespace heddle::ir
