#pragma once

#include "Analysis/Ranges.h"

#include <span>

namespace heddle::ir {

/// How often a loop runs, as an i64 that is at most 2^62: no loop lives to see more. Where the
/// ranges rule out overflow, it is a short expression whose own range is tight.
Expr count_trips(const For &, Ranges &);

/// An upper bound on how often a loop runs. The optional `guard` is a condition that holds there.
WideInt max_trip_count(const For &, Ranges &, const Expr &guard = {});
/// The same for a loop that ends in a break, counts up to a limit, or walks the set bits of a word.
/// The statements `before` it in its block may give a counter its first value.
std::optional<WideInt> max_trip_count(const While &, Ranges &, std::span<const Stmt> before = {});

/// How often a loop runs unless its end has overflowed, if that is a constant: `k..k + 4` gives 4.
std::optional<uint64_t> nominal_trip_count(const For &);

} // namespace heddle::ir
