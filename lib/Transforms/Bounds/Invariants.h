// Bounds that a cell keeps throughout a loop which changes it.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>
#include <unordered_set>

namespace heddle::ir {

struct Invariant {
  enum class Kind {
    AtLeast,   ///< The cell is at least the lesser of its value before the loop and `limit`.
    AtMost,    ///< It is at most the greater of the two.
    KeepsPace, ///< It has gained at most 1 for each iteration that has begun.
    Rises,     ///< Each iteration of a While leaves it greater, so it bounds their number.
  };

  Memory cell;
  Kind kind;
  Expr limit; ///< An i64, from outside the loop. It may be absent.
};

/// What is worth knowing about the values that a function's indices are computed from.
struct IndexSources {
  /// The cells and arrays whose contents may flow into an index.
  std::unordered_set<Memory> memories;
  /// For each loop, by its address.
  std::unordered_map<const Stmt *, std::vector<Invariant>> invariants;
};

IndexSources find_index_sources(const Function &);

/// The least and the greatest `x & mask` of a signed type, as i64s, even if the mask is negative.
std::pair<Expr, Expr> bounds_under_mask(const Expr &mask);

} // namespace heddle::ir
