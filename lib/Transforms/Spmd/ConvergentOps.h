#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// Finds the convergent operations of a launch: each barrier, and if `warps_too`, each warp
/// operation. Statements are known by their addresses.
class ConvergentOps {
public:
  ConvergentOps(const Block &body, bool warps_too) : warps_too_(warps_too) { visit(body); }

  bool any() const { return !holding_.empty(); }
  /// True if the statement is one, or has one inside.
  bool holds_one(const Stmt &stmt) const { return holding_.contains(&stmt); }
  /// True if the statement is or holds a jump that belongs to a loop around it.
  bool may_jump(const Stmt &stmt) const { return jumping_.contains(&stmt); }

private:
  void visit(const Block &);

  bool warps_too_;
  std::unordered_set<const Stmt *> holding_, jumping_;
};

} // namespace heddle::ir
