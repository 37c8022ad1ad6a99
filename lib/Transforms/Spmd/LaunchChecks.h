// Host code that refuses a launch that is past the limits.
#pragma once

#include "Analysis/Ranges.h"
#include "heddle/Target/Target.h"

namespace heddle::ir {

/// Both blocks hold only Lets and Requires, and none that the ranges already prove.
struct LaunchChecks {
  Block signs;
  Expr has_threads; ///< False for an empty launch, to which the other limits do not apply.
  Block limits;
};

LaunchChecks checks_for(const Launch &, const Location &, const Target &, Ranges &);

/// A user's name for the message of a Require, in which no value may be put.
std::string name_in_message(const Memory &);

} // namespace heddle::ir
