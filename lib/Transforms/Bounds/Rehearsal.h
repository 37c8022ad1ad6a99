// Running the bounds checks of a loop nest before the nest, without its work.
#pragma once

#include "IR/Loops.h"

#include <optional>

namespace heddle::ir {

/// A branch or a counter on the way to an access. The bounds of a counter use no other counter.
struct PathStep {
  Expr condition; ///< If it is present, `counter` is not.
  Counter counter;

  bool operator==(const PathStep &) const = default;
};
using Path = std::vector<PathStep>;

/// Checks that share a path, and that depend on the same counters.
struct Rehearsal {
  struct Check {
    Stmt stmt;
    Expr index, extent;
    Expr test;       ///< Where it holds, the check would pass if the earlier checks have.
    Expr whole_test; ///< One that relies on no other check. It may be absent.
  };

  Path path;
  Exprs counters;
  std::vector<Check> checks;

  /// Of indices that differ only by constants, as a stencil's do, it keeps the two outermost.
  void add(const Check &);
  /// Runs the checks in the nest's order, so it finds the index that the nest would fail on. A vast
  /// nest tries its corners first. It takes only the first value of a counter that they do not
  /// depend on.
  Block code() const;
};

/// The indices in the first iteration in which index `d` is out of bounds, or in any iteration if
/// there is none. It finds them if that index is affine in the one counter given.
std::optional<Exprs> solve_for_failure(const Path &, const Expr &counter, const Exprs &indices,
                                       size_t d, const Expr &extent);

/// The indices at a corner of the path's loops, if every call reaches that corner and one of the
/// indices is then out of bounds. All expressions use only the arguments and the path's counters.
std::optional<Exprs> find_certain_failure(const Path &, const Exprs &indices, const Exprs &extents,
                                          const Interface &);

} // namespace heddle::ir
