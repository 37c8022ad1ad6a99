// Whether an expression depends on some variables.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>

namespace heddle::ir {

/// A set of variables, and all the expressions that use one of them. Answers are memoised, so add
/// a variable before asking about any expression that uses it.
class Dependents {
public:
  Dependents() = default;
  /// Also follows the flow of data through `block`: a variable that it computes from a member is a
  /// member too, even by way of memory.
  explicit Dependents(const Exprs &variables, const Block &block = {});

  void add(const Expr &variable) { known_[variable] = true; }
  /// Adds the variables that the statement itself binds.
  void add_bindings(const Stmt &);
  /// Adds those that the block binds, at any depth.
  void add_bindings_in(const Block &);

  bool contains(const Expr &) const;
  bool contains_any(const Exprs &) const;
  /// True if the statement itself evaluates a member.
  bool are_used_by(const Stmt &) const;

private:
  mutable std::unordered_map<Expr, bool> known_;
};

} // namespace heddle::ir
