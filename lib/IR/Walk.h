// Reading the tree.
#pragma once

#include "IR/Nodes.h"

#include <functional>
#include <span>
#include <unordered_set>

namespace heddle::ir {

/// The expressions that `stmt` itself evaluates, not those of its blocks.
void for_each_use(const Stmt &stmt, const std::function<void(const Expr &)> &);
/// The variables that `stmt` binds, for what follows it or for its body.
void for_each_binding(const Stmt &stmt, const std::function<void(const Expr &)> &);
void for_each_block(const Stmt &stmt, const std::function<void(const Block &)> &);
/// The `reduce` clause of a For or an Accumulate; else none.
std::span<const Reduction> reductions_of(const Stmt &);
/// What a Load, Store, Atomic or Prefetch addresses; else null.
const Memory *accessed_memory(const Stmt &);
/// Those of a Load, Store or Atomic; else null.
const Exprs *accessed_indices(const Stmt &);
/// True for what the application sees at once, and what may end the call. No access to an array may
/// move across it.
inline bool reaches_out(const Stmt &stmt) { return stmt.as<Require>() || stmt.as<CallOut>(); }

/// Every statement at any depth, each before those inside it.
void walk(const Block &, const std::function<void(const Stmt &)> &);
bool any_stmt(const Block &, const std::function<bool(const Stmt &)> &);

/// Visits each node once, operands first, however many expressions share it.
class ExprWalker {
public:
  explicit ExprWalker(std::function<void(const Expr &)> action) : action_(std::move(action)) {}
  void visit(const Expr &);
  /// All that the block evaluates, at any depth.
  void visit(const Block &);

private:
  std::function<void(const Expr &)> action_;
  std::unordered_set<Expr> seen_;
};

/// What a block uses but does not declare, in order of first use.
struct FreeSymbols {
  Exprs variables;
  std::vector<Memory> memories;
};
FreeSymbols free_symbols(const Block &);

} // namespace heddle::ir
