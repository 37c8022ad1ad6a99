#pragma once

#include "Analysis/Affine.h"

namespace heddle::ir {

/// False only if no whole numbers satisfy the formula. Choices are tried in order, so those that
/// are likely to matter should come first. Each Case that is tried takes one from `fuel`, and when
/// none is left the answer is true.
bool may_hold(const Formula &, int &fuel);

} // namespace heddle::ir
