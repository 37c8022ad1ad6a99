// Conditions that pick a fixed range of a block's threads, such as `t < 32` and `lane == 0`.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// The values from `begin` up to `end`, which is left out.
struct ThreadSpan {
  int64_t begin, end;
};

/// The values of `index`, below `extent`, for which a comparison with a constant holds. Nothing for
/// any other expression.
std::optional<ThreadSpan> span_where(const Expr &comparison, const Expr &index, int64_t extent);

/// The step, if the condition is `index % step == constant` for a power of two of at least 4.
std::optional<int64_t> step_where(const Expr &condition, const Expr &index);

/// True if the condition has a form that trim-loops may turn into a loop's bounds.
bool may_become_bound(const Expr &condition);

/// True for a branch or a masked write that at most a quarter of the threads along x take. As a
/// region of its own, it gets a loop over only those threads.
bool is_for_few_threads(const Stmt &, const Launch &);

} // namespace heddle::ir
