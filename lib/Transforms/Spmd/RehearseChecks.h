#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// Runs first the checks that do not depend on a buffer's contents, in a copy of just the branches,
/// loops and Local memory that they need.
Function rehearse_checks(const Function &, const std::unordered_set<const Require *> &);

} // namespace heddle::ir
