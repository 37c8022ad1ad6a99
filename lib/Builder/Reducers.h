// Loops that reduce, for `IRBuilder::reduce` on a range and on a tile.
#pragma once

#include "Builder/OpenConstruct.h"
#include "Builder/Typing.h"

#include <unordered_set>

namespace heddle::detail {

struct Span {
  ir::Expr begin, end;
  Loop kind;

  ir::Expr count() const;
};

/// Refuses a number that was cast to a Loop and names none.
Loop checked(const Call &, Loop);
Span span_of(Call &, const Operand &begin, const Operand &end, Loop);

/// A loop that reduces with a built-in operation. Its body is open from construction to `close`.
class ReduceLoop {
public:
  ReduceLoop(const Call &, Reduce, Span);

  const ir::Expr &index() const { return index_; }
  /// Emits the loop, and gives its total.
  ir::Expr close(const ir::Expr &term);

private:
  const Call &call_;
  Combiner combiner_;
  Span span_;
  ir::Expr index_;
};

inline constexpr Part combiner_part[] = {{"the combiner of the reduce", Part::Yield::Several}};

/// The cells that a Reducer's `combine` works on: it reads both sets, and writes the totals.
class ReducerCells {
public:
  /// The totals start as the identity.
  ReducerCells(Call &, const Values &identities);

  std::vector<ir::Memory> totals, terms;

  /// The values in the types of the cells. `what` names them in a message.
  ir::Exprs converted(ir::Exprs values, std::string_view what) const;
  void store(const std::vector<ir::Memory> &cells, const ir::Exprs &values) const;
  ir::Exprs load(const std::vector<ir::Memory> &cells) const;
  /// Opens the combiner's region, and gives its arguments.
  ir::Exprs open_combiner() const;
  ir::Block close_combiner(ir::Exprs combined) const;
  /// The totals, in the types of the identity.
  ir::Exprs results() const;

private:
  const Call &call_;
  std::vector<DType> types_; ///< The identity's. A cell has f32 for a 16-bit float.
};

/// A loop that reduces with the user's combiner. Call each of its functions once, in order.
class ReducerLoop {
public:
  ReducerLoop(Call &, const Values &identity, Span);

  /// Gives the combiner's arguments.
  ir::Exprs open_combiner() const { return cells_.open_combiner(); }
  /// Closes the combiner, opens the body, and gives the index.
  ir::Expr open_body(ir::Exprs combined);
  /// Emits the loop, and gives its totals.
  ir::Exprs close(ir::Exprs terms);

private:
  const Call &call_;
  Span span_;
  ReducerCells cells_;
  ir::Accumulate loop_;
  /// The totals that the combiner only adds to, and those of them that are now built-in sums.
  std::unordered_set<ir::Memory> added_, sums_;
};

} // namespace heddle::detail
