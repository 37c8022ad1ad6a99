// The loops that make one grid.
#pragma once

#include "IR/Dependents.h"

namespace heddle::ir {

/// An independent loop, and those perfectly nested in it whose bounds do not depend on it. Lets
/// may stand between them, and so may bounds checks, and loads of what the nest does not write.
struct Nest {
  explicit Nest(const For &outermost);

  /// True if `e` can be computed before the nest, after `before`.
  bool is_invariant(const Expr &e) const { return !inside_.contains(e); }
  const std::vector<Reduction> &reductions() const { return loops[0]->reductions; }

  std::vector<const For *> loops; ///< The outermost first.
  Block before;                   ///< The Lets that are the same in all iterations.
  Block body;                     ///< Of the innermost loop, after what stood between the loops.
  bool has_checks_between_loops = false;

  /// The nest without its innermost loop, with variables of its own.
  Block outer_part(const Location &) const;

private:
  Dependents inside_;
};

} // namespace heddle::ir
