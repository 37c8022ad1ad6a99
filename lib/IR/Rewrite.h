// Making a changed copy of the tree.
#pragma once

#include "IR/Emitter.h"
#include "Support/ScopedMap.h"

namespace heddle::ir {

/// The base of most passes. By default it rebuilds what has changed and shares the rest.
///
/// Statements are emitted into the block under construction, so one may become none or many.
/// `visit` is handed the input's own statements, so their addresses can serve as keys.
/// Expressions are rewritten once a scope, and bound to a variable if they grow too deep.
class Rewriter : public Emitter {
public:
  Function rewrite(const Function &);
  Block rewrite(const Block &);

protected:
  /// By default an expression stays as it is, but for what `replace` has named in it.
  virtual Expr visit(const Expr &);
  virtual void visit(const Stmt &);
  /// What the output binds or allocates in place of this; by default, the same.
  virtual Expr declare(const Expr &variable) { return variable; }
  virtual Memory declare(const Memory &memory) { return memory; }

  /// An absent expression stays absent.
  Expr rewrite(const Expr &);
  Exprs rewrite(const Exprs &);
  Memory rewrite(const Memory &) const;
  /// The same operation on rewritten operands.
  Expr rewrite_operands(const Expr &);
  /// Visits the statements into the block under construction.
  void splice(const Block &);
  void splice(const Stmt &);
  /// Call it before the launch's body is built, so that any Let that they need stands outside.
  void rewrite_shared_extents(const Launch &);

  /// Uses from here to the end of the block under construction become `to`.
  void replace(const Expr &from, const Expr &to);
  void replace(const Memory &from, const Memory &to) { memories_.set(from, to); }

  Block build(const Body &emit_body) override;
  /// `e`, or a variable bound to it if it is too deep to build on.
  Expr shallow(const Expr &e);

private:
  class FieldRewriter;

  ScopedMap<Expr, Expr> exprs_;
  ScopedMap<Memory, Memory> memories_;
  bool has_replacements_ = false;
};

/// A copy of the statement, in which `edit` has changed the memory and the indices of each access.
Stmt with_accesses(const Stmt &, const std::function<void(Memory &, Exprs &indices)> &edit);
/// A copy of the statement with these blocks, in the order of `for_each_block`.
Stmt with_blocks(const Stmt &, std::vector<Block>);
/// A copy of the statement that acts only where `condition` holds too. It must be of a kind that
/// has a mask.
Stmt masked_by(const Stmt &, const Expr &condition);

struct Substitution {
  std::vector<std::pair<Expr, Expr>> exprs;
  std::vector<std::pair<Memory, Memory>> memories;
};

/// A copy with variables and allocations of its own, so that it can stand beside the original.
Block clone(const Block &, const Substitution & = {});

} // namespace heddle::ir
