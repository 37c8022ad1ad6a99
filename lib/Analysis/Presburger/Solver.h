#pragma once

#include "Analysis/Presburger/Affine.h"

namespace heddle::ir {

/// False only if no whole numbers satisfy the formula. Disjunctions are tried in order, so those
/// that are likely to matter should come first. Each Conjunction that is tried takes one from
/// `fuel`, and when none is left the answer is true.
bool may_hold(const Formula &, int &fuel);

} // namespace heddle::ir
