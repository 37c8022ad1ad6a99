#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// Takes those of the checks that no buffer's contents have a say in, and runs them first, in a
/// copy of just the branches, loops and Local memory that they depend on.
Function rehearse_checks(const Function &, const std::unordered_set<const Require *> &);

} // namespace heddle::ir
