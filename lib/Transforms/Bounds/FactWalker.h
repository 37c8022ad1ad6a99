// A walk over a function that knows, at each access, what holds there.
#pragma once

#include "Analysis/Facts.h"
#include "Analysis/Intervals.h"
#include "IR/Effects.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/Invariants.h"
#include "Transforms/Bounds/Numbering.h"

namespace heddle::ir {

/// It follows values through Lets and cells, and assumes loop bounds, branches, requires and
/// invariants. All that it tells a subclass is in terms of numbered expressions. Where a branch or
/// a loop has changed a cell, those use a *ghost*: a variable that no statement binds.
///
/// A second load of an element is given the first one's value, in the output too. So a proof about
/// the first holds for the second even if another thread writes the element.
class FactWalker : public Rewriter {
public:
  FactWalker(const Function &, const IndexSources &);

protected:
  /// A block around the statement being visited.
  struct Region {
    const Stmt *stmt = nullptr;    ///< Null for the function's body.
    Expr condition;                ///< Of a branch's arm.
    std::vector<Counter> counters; ///< Of a loop or a launch.
    bool repeats = false;
    /// True if the block runs to its end for each value of the counters, with no ordered effect.
    bool is_regular = true;
  };

  /// Called before each access that has indices and is not a hint.
  virtual void on_access(const Access &) = 0;
  /// Called with each condition that the invariant needs, in order to hold.
  virtual void on_obligation(const Invariant &, const Expr & /*condition*/) {}
  /// Called after the blocks of a statement are visited. It gives code to stand before it.
  virtual Block take_preheader() { return {}; }

  void assume(const Expr &condition, bool truth = true);
  /// For a condition that is not to narrow any interval.
  void assume_for_proofs(const Expr &condition);
  void assume_in_bounds(const Access &);
  /// True if the value adds or subtracts a wide variable of which nothing is known, such as the
  /// result of a load. No proof can bound it, and this is far quicker than one that fails.
  bool is_wild(const Expr &);
  /// As the declaration has them, and so not numbered.
  const Exprs &extents_of(const Memory &array) const { return extents_.at(array); }
  /// True if code before the statement that opens `regions[level]` can use the variable. Level 0 is
  /// the top of the function.
  bool is_visible(const Expr &variable, size_t level) const;

  /// Forgets, at its end, what was assumed during its life.
  class Assuming {
  public:
    explicit Assuming(FactWalker &walker)
        : facts_(walker.facts), comparisons_(walker.comparisons) {}

  private:
    Facts::Scope facts_;
    Comparisons::Scope comparisons_;
  };

  Numbering numbering;
  Ranges ranges;
  Facts facts{ranges, Budget::large()};
  Comparisons comparisons;
  std::vector<Region> regions{1};
  /// True once the walk has passed anything that may end the call, or that the application sees.
  bool has_passed_effects = false;

private:
  /// An invariant of a loop that is being visited.
  struct Claim {
    const Invariant *invariant;
    Expr limit;
    Expr limit_at_head; ///< It may be tighter at the start of an iteration.

    Expr holds_for(const Expr &value, bool at_head = false) const;
  };

  void visit(const Stmt &) final;
  void visit_load(const Stmt &, const Load &);
  void visit_store(const Store &);
  void visit_allocate(const Allocate &);
  void visit_branch(const Stmt &, const If &);
  void visit_nest(const Stmt &);
  Block visit_region(Region, const Block &, const Body &at_start, const Body &at_end = {});

  void declare_counters(const Stmt &, const std::vector<Counter> &);
  /// How many iterations of the loop came before this one, as an i64. Absent if that is unknown.
  Expr iterations_done(const Stmt &loop);
  /// Gives the claim that a cell rises, if there is one. The others go into `claims_`.
  std::optional<Claim> open_claims(const Stmt &loop, const Expr &done);
  /// Bounds `done` by how far the cell has risen, and claims that it will rise again.
  void bound_iterations(Claim &rising, const Expr &done);
  /// At the start of an iteration, gives each cursor its value in terms of the loop's counter.
  /// Returns those cells.
  std::unordered_set<Memory> place_cursors(const Stmt &loop, const Expr &done);
  /// Assumes what a condition says of the values behind its boolean variables.
  void assume_behind(const Expr &condition, bool truth, int reach = 8);
  /// Says that a variable which the output binds has this numbered value.
  void name(const Expr &variable, const Expr &value);
  void equate(const Expr &variable, const Expr &value);
  /// Gives the cell a ghost, of which its claims hold.
  void havoc(const Memory &cell, const Expr &value = {}, const Stmt *at_head_of = nullptr);
  bool is_bound(const Expr &) const;

  const IndexSources &sources_;
  std::unordered_map<Memory, Exprs> extents_;
  std::unordered_map<Memory, Range> table_ranges_;
  /// How many regions were open where each variable in scope was bound.
  ScopedMap<Expr, size_t> depths_;
  /// The value of each integer or boolean cell; absent if it may be uninitialised.
  ScopedMap<Memory, Expr> cells_;
  std::unordered_map<Memory, std::vector<std::pair<const Stmt *, Claim>>> claims_;
  std::unordered_map<Expr, Expr> flags_; ///< The value of each boolean that `equate` was given.

  /// The loads of an array since it was last written.
  struct Loaded {
    Exprs indices;
    Expr variable;
  };
  std::unordered_map<Memory, std::vector<Loaded>> loads_;

  std::unordered_set<Expr> mentioned_; ///< By any assumption so far.
  ExprWalker mention_{[this](const Expr &e) { mentioned_.insert(e); }};
  std::unordered_set<Expr> used_; ///< By the preheaders so far.
  ExprWalker use_finder_{[this](const Expr &e) { used_.insert(e); }};
};

} // namespace heddle::ir
