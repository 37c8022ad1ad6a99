// The loops that make one grid.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>

namespace heddle::ir {

/// Tells which values change with some variables, by the flow of data through a block.
class Dependents {
public:
  Dependents(const Exprs &variables, const Block &);
  void add(const Expr &variable) { known_[variable] = true; }
  bool contains(const Expr &);
  bool contains_any(const Exprs &);

private:
  std::unordered_map<Expr, bool> known_;
};

/// An independent loop, and those perfectly nested in it whose bounds do not depend on it. Lets
/// may stand between them, and so may loads of what the nest does not write.
struct Nest {
  explicit Nest(const For &outermost);

  /// True if `e` can be computed before the nest, after `before`.
  bool is_invariant(const Expr &e) const { return !inside_.contains(e); }
  const std::vector<Reduction> &reductions() const { return loops[0]->reductions; }

  std::vector<const For *> loops; ///< The outermost first.
  Block before;                   ///< The Lets that no iteration has a say in.
  Block body;                     ///< Of the innermost loop, after what stood between the loops.

private:
  mutable Dependents inside_{{}, {}};
};

} // namespace heddle::ir
