// Host code that refuses a launch that is past the limits.
#pragma once

#include "Analysis/Ranges.h"
#include "heddle/Support/Target.h"

namespace heddle::ir {

/// Both blocks hold only Lets and Requires, and none that the ranges already prove.
struct LaunchChecks {
  Block signs;
  Expr has_threads; ///< False for an empty launch, to which the other limits do not apply.
  Block limits;
};

LaunchChecks checks_for(const Launch &, const Location &, const Target &, Ranges &);

/// The memory's name, escaped so that a "{}" in it is not taken for a value of the message.
std::string name_in_message(const Memory &);

} // namespace heddle::ir
