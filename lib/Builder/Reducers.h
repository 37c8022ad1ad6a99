// Loops that reduce, for `IRBuilder::reduce` on a range and on a tile.
#pragma once

#include "Builder/Typing.h"

namespace heddle::detail {

struct Span {
  ir::Expr begin, end;
  Loop kind;

  ir::Expr count() const;
};

/// Refuses a number that was cast to a Loop and names none.
Loop checked(const Call &, Loop);

/// Each emits the loop, and gives what it reduces to. `term` is handed the index.
ir::Expr emit_reduction(Call &, Reduce, const Span &,
                        const std::function<ir::Expr(const ir::Expr &)> &term);
ir::Exprs emit_reduction(Call &, const Reducer &, const Span &,
                         const std::function<ir::Exprs(const ir::Expr &)> &terms);

/// The cells that a Reducer's `combine` works on: it reads both sets, and writes the totals.
class ReducerCells {
public:
  /// The totals start as the identity.
  ReducerCells(Call &, const Reducer &);

  std::vector<ir::Memory> totals, terms;

  /// The values in the types of the cells. `what` is the user's name for them.
  ir::Exprs converted(ir::Exprs values, std::string_view what) const;
  void store(const std::vector<ir::Memory> &cells, const ir::Exprs &values) const;
  ir::Exprs load(const std::vector<ir::Memory> &cells) const;
  ir::Block combine() const;
  /// The totals, in the types of the identity.
  ir::Exprs results() const;

private:
  Call &call_;
  const Reducer &reducer_;
  std::vector<DType> types_; ///< The identity's. A cell has f32 for a 16-bit float.
};

ir::Exprs read_all(Call &, const Values &);
Values results_of(const Call &, const ir::Exprs &);

} // namespace heddle::detail
