// What one iteration of a loop costs on a chip, be its body scalar or vector code.
#pragma once

#include "Analysis/Accesses/ArrayShape.h"
#include "Analysis/Alignments.h"
#include "Target/Chip.h"

namespace heddle::ir {

/// An access whose lanes are moved one by one.
struct ScatteredAccess {
  enum class Cause { Data, Rows, Stride, Formula, Mask };

  Location location;
  Memory memory;
  bool is_store;
  Choice way;
  Cause cause;
};

/// Costs are in the units of Timings.
struct Estimate {
  int64_t cost = 0;
  int64_t scattered_cost = 0; ///< The part of it that `scattered` takes.
  std::vector<ScatteredAccess> scattered;
  ChoiceSet ways; ///< Those that its accesses take first.
};

struct Estimator {
  const Chip &chip;
  ArrayShapes &shapes;
  Ranges &ranges;
  Alignments &alignments;

  /// What does not change with the loop's `counter` is free, since it is hoisted.
  Estimate estimate(const Expr &counter, const Block &body) const;
};

} // namespace heddle::ir
