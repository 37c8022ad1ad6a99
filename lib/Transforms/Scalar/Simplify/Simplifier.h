// One walk over the statements, in order. Simplify.cpp has the values, Cells.cpp the memory,
// Control.cpp the branches and loops, and Selects.cpp the branches that become selects.
#pragma once

#include "Analysis/Facts.h"
#include "IR/Rewrite.h"
#include "Transforms/Scalar/Simplify/Algebra.h"

namespace heddle::ir {

class Simplifier final : public Rewriter {
public:
  Simplifier(const Function &, bool fast_math);

private:
  struct Cell {
    bool initialised = false;
    Expr value; ///< Absent if it is not known.
  };
  /// What an arm leaves in cells from outside it.
  using Assignments = std::vector<std::pair<Memory, Expr>>;

  Expr visit(const Expr &) override;
  void visit(const Stmt &) override;
  Block build(const Body &emit_body) override;

  void visit_let(const Let &);
  /// An unsigned division or shift, if a branch has shown that the operand is not negative.
  Expr drop_sign(const Expr &);
  /// Simplifies an expression over the output's variables.
  Expr finish(const Expr &);
  /// `rewrite`, and then what is known of conditions here.
  Expr value_of(const Expr &);
  Exprs indices_of(const Exprs &);
  /// Binds a value, but keeps in sight that a vector is uniform or linear.
  Expr bind(const Expr &variable, const Expr &value);
  /// The assumption holds to the end of the block under construction.
  void assume(const Expr &condition, bool truth);
  /// Records a condition, its opposite and its parts, so that `value_of` finds them by look-up.
  void record_truth(const Expr &condition, bool truth, int reach = 4);

  void visit_load(const Load &);
  void visit_store(const Store &);
  void visit_atomic(const Atomic &);
  void assign(const Memory &cell, const Expr &value);
  Expr read(const Memory &cell);
  void forget(const Memory &);
  void forget_stores(const Block &);
  /// Drops each store to a cell that a later one in the block hides.
  void drop_hidden_stores(Block &) const;

  /// True if a simplified condition always has this value here. Cold code is not worth a proof.
  bool proves(const Expr &condition, bool truth);
  void visit_if(const If &);
  void visit_for(const For &);
  void visit_while(const While &);
  void visit_launch(const Launch &);
  void visit_require(const Require &);
  /// Visits a block of the input that runs once.
  void visit_once(const Block &);
  /// Replaces a simplified branch with selects, if it is small and only assigns cells. The nodes
  /// that are numbered from `first_new` on were made for its arms.
  bool convert_to_selects(const If &, int first_new);
  bool is_convertible(const If &, int first_new) const;
  Assignments hoist(const Block &arm);
  Expr read_after(const Assignments &, const Memory &cell);

  Algebra algebra_;
  Facts facts_{algebra_.ranges(), Budget::small()};
  bool has_scalar_region_;
  bool is_outside_launches_; ///< False if the function has none.
  bool is_cold_ = false;     ///< True in the unlikely arm of a branch.
  ScopedMap<Memory, Cell> cells_;
  ScopedMap<Expr, bool> truths_;
  ScopedMap<Expr, Expr> variables_; ///< By the values that Lets have bound them to.
};

} // namespace heddle::ir
