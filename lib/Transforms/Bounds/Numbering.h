// Value numbering of integer arithmetic, for questions about indices.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>
#include <unordered_set>

namespace heddle::ir {

/// Makes equal expressions one node, and puts definitions in place of variables. Unlike simplify it
/// keeps the author's grouping, so an index still contains the value that a guard compared.
class Numbering {
public:
  /// An operation on floats or vectors stays as it is.
  Expr of(const Expr &);
  /// `value` is a result of `of`.
  void define(const Expr &variable, const Expr &value) { numbered_[variable] = value; }

private:
  struct Hash {
    size_t operator()(const Expr &) const;
  };
  struct Alike {
    bool operator()(const Expr &, const Expr &) const;
  };

  std::unordered_map<Expr, Expr> numbered_;
  std::unordered_set<Expr, Hash, Alike> representatives_;
};

} // namespace heddle::ir
