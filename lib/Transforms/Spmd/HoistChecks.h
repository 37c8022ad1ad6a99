#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// Moves each of these checks to the top of the function, if the arguments alone decide both its
/// condition and whether it is reached. One that constants break is an Error.
Function hoist_checks(const Function &, const std::unordered_set<const Require *> &);

} // namespace heddle::ir
