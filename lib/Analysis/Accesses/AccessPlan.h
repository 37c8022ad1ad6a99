// Picks the cheapest way to make a vector access on a chip.
#pragma once

#include "Analysis/Accesses/VectorAccess.h"

namespace heddle::ir {

struct AccessPlan {
  /// Each way but the last has a guard, which is tested at run time. The first that holds is taken.
  std::vector<Choice> ways;
  int64_t cost; ///< In the units of Timings.
};

AccessPlan plan_access(const VectorAccess &, Ranges &, Alignments &, const Definition &);

} // namespace heddle::ir
