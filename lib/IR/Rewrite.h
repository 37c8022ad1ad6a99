// Making a changed copy of the tree.
#pragma once

#include "IR/Nodes.h"
#include "Support/ScopedMap.h"

#include <functional>

namespace heddle::ir {

/// The base of most passes. By default it rebuilds what has changed and shares the rest.
///
/// Statements are emitted into the block under construction, so one may become none or many.
/// `visit` is handed the input's own statements, so their addresses can serve as keys.
/// Expressions are rewritten once a scope, and bound to a variable if they grow too deep.
class Rewriter {
public:
  virtual ~Rewriter() = default;

  Function rewrite(const Function &);
  Block rewrite(const Block &);

protected:
  virtual Expr visit(const Expr &);
  virtual void visit(const Stmt &);
  /// What the output binds or allocates in place of this; by default, the same.
  virtual Expr declare(const Expr &variable) { return variable; }
  virtual Memory declare(const Memory &memory) { return memory; }

  /// An absent expression stays absent.
  Expr rewrite(const Expr &);
  Exprs rewrite(const Exprs &);
  Memory rewrite(const Memory &) const;
  /// Visits the statements into the block under construction.
  void splice(const Block &);
  void splice(const Stmt &);
  /// Call it before the launch's body is built, so that any Let that they need stands outside.
  void rewrite_shared_extents(const Launch &);

  /// Uses from here to the end of the block under construction become `to`.
  void replace(const Expr &from, const Expr &to) { exprs_.set(from, to); }
  void replace(const Memory &from, const Memory &to) { memories_.set(from, to); }

  /// The block that `emit_body` emits.
  virtual Block build(const std::function<void()> &emit_body);
  void emit(const Stmt &stmt) { output_->push_back(stmt); }
  /// Emits `node` at the location of the statement being visited.
  template <class Node> void emit(Node node) { emit(Stmt(std::move(node), location_)); }
  Expr emit_let(const std::string &name, const Expr &value);
  Expr emit_load(const Memory &, Exprs indices = {});
  /// Allocates a cell and stores `initial` to it.
  Memory emit_cell(const std::string &name, const Expr &initial);
  /// `e`, or a variable bound to it if it is too deep to build on.
  Expr shallow(const Expr &e);

  const Block &emitted() const { return *output_; }
  const Location &location() const { return location_; }

private:
  template <class Node> void rebuild(const Stmt &);

  ScopedMap<Expr, Expr> exprs_;
  ScopedMap<Memory, Memory> memories_;
  Block *output_ = nullptr;
  Location location_;
};

struct Substitution {
  std::vector<std::pair<Expr, Expr>> exprs;
  std::vector<std::pair<Memory, Memory>> memories;
};

/// A copy with variables and allocations of its own, so that it can stand beside the original.
Block clone(const Block &, const Substitution & = {});

} // namespace heddle::ir
