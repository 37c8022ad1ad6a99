// Whether an outer loop may be unrolled and jammed into the loops inside it, and whether that pays.
#pragma once

#include "Analysis/Ranges.h"
#include "Target/Chip.h"

#include <unordered_set>

namespace heddle::ir {

/// Statements are those of the loop's own body, at any depth.
struct JamPlan {
  int copies; ///< A power of two.
  /// The loops whose copies become one.
  std::unordered_set<const Stmt *> fused;
  /// The loads that give all copies the same value.
  std::unordered_set<const Stmt *> shared;
  /// The arrays of which all copies update the same element, in the innermost fused loop.
  std::unordered_set<Memory> forwarded;
};

std::optional<JamPlan> plan_jam(const For &, Ranges &, const Chip &);

} // namespace heddle::ir
