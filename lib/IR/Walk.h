// Reading the tree.
#pragma once

#include "IR/Effects.h"

#include <functional>
#include <span>
#include <unordered_set>

namespace heddle::ir {

using ExprAction = std::function<void(const Expr &)>;
using BlockAction = std::function<void(const Block &)>;

/// The expressions that `stmt` itself evaluates, not those of its blocks.
void for_each_use(const Stmt &stmt, const ExprAction &);
/// The variables that `stmt` binds, for what follows it or for its body.
void for_each_binding(const Stmt &stmt, const ExprAction &);
void for_each_block(const Stmt &stmt, const BlockAction &);
/// The `reduce` clause of a For or an Accumulate; else none.
std::span<const Reduction> reductions_of(const Stmt &);

/// Every statement at any depth, each before those inside it.
void walk(const Block &, const std::function<void(const Stmt &)> &);
bool any_stmt(const Block &, const std::function<bool(const Stmt &)> &);

/// Visits each node once, operands first, however many expressions share it.
class ExprWalker {
public:
  /// `Usual` leaves out the second arm of a select whose condition is likely.
  enum class Paths { All, Usual };

  explicit ExprWalker(ExprAction action, Paths paths = Paths::All)
      : action_(std::move(action)), paths_(paths) {}
  void visit(const Expr &);
  /// All that the block evaluates, at any depth.
  void visit(const Block &);

private:
  ExprAction action_;
  Paths paths_;
  std::unordered_set<Expr> seen_;
};

/// What a block uses but does not declare, in order of first use.
struct FreeSymbols {
  Exprs variables;
  std::vector<Memory> memories;
};
FreeSymbols free_symbols(const Block &);

} // namespace heddle::ir
