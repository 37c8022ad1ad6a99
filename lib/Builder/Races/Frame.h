// Partial evaluation of a function's expressions in one iteration of its loops.
#pragma once

#include "Builder/Races/Outline.h"
#include "Builder/Races/Terms.h"

#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

namespace heddle::races {

/// The number of an iteration, or one of the three choices below.
using Iteration = int64_t;
inline constexpr Iteration any_iteration = -1; ///< The number stays symbolic.
inline constexpr Iteration last_iteration = -2;
inline constexpr Iteration second_iteration = -3; ///< The first, if there is only one.

/// An iteration for each depth of loop. The last entry serves all deeper loops too.
using Point = std::vector<Iteration>;

/// Values for some sizes, by their position in the outline. The others stay symbolic.
using FixedSizes = std::map<size_t, int64_t>;

/// What the frames of one function share.
struct Model {
  Model(const ir::Interface &interface, const ir::Block &body) : outline(interface, body) {}

  const Outline outline;
  Terms terms;
  int64_t steps = 0; ///< The work done so far, for budgets.
};

class Frame {
public:
  Frame(Model &model, FixedSizes sizes, Point point)
      : model_(model), sizes_(std::move(sizes)), point_(std::move(point)) {}

  Term operator()(const ir::Expr &);
  std::vector<Term> operator()(const ir::Exprs &);

private:
  Term operation(const ir::Expr &);
  Term variable(const ir::Expr &);
  Term size(const ir::Expr &);
  Term counter(const LoopInfo &);
  Term input(const ir::Load &);
  /// The numbers of the current iterations of this loop and those around it.
  std::vector<Term> numbers(const LoopInfo *);

  Model &model_;
  FixedSizes sizes_;
  Point point_;
  std::unordered_map<const void *, Term> known_;
  int depth_ = 0;
};

} // namespace heddle::races
