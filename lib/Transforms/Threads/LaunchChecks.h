// Host code that refuses a launch that is past the limits.
#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// Both blocks hold only Lets and Requires, and none that the ranges already prove.
struct LaunchChecks {
  Block signs;
  Expr has_threads; ///< False for an empty launch, to which the other limits do not apply.
  Block limits;
};

LaunchChecks checks_for(const Launch &, const Location &, Ranges &);

} // namespace heddle::ir
