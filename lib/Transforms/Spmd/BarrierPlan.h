// The second step of storage-sync: where barriers must stand.
#pragma once

#include "Transforms/Spmd/SharedAccesses.h"

namespace heddle::ir {

/// The innermost control flow around a place that threads may go through differently.
enum class Divergence { None, Branch, Loop };

struct PlannedBarrier {
  const Stmt *earlier;
  const Stmt *later;
  Divergence divergence;
};

/// By the statement that each goes before. Statements are numbered from 0 in the order of `walk`,
/// since one node may stand in several places.
using BarrierPlan = std::map<int, PlannedBarrier>;

/// The plan is right only once `linearize` has been applied to the result.
BarrierPlan plan_barriers(const Launch &, SharedAccesses &, const Uniformity &, Ranges &);

} // namespace heddle::ir
