#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// A cheaper form of `operation` that the ranges of its operands allow, or else `operation`.
Expr settle_by_ranges(const Expr &operation, Ranges &);

} // namespace heddle::ir
