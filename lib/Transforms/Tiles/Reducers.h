#pragma once

#include "Transforms/Pass.h"

namespace heddle::ir {

/// Turns each Accumulate that stands in no ForEach into plain loops that keep parts and join them.
/// On a GPU the last step is a launch with a ForEach.
Function lower_reducers(const Function &, const Target &);

} // namespace heddle::ir
