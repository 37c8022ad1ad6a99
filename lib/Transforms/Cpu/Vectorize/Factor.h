// Factoring of integer sums, as of a filter's taps.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Rewrites `3 * a + b + 3 * c` as `3 * (a + c) + b`, in the sums of any integers but the i64s,
/// which are mostly indices. A partial sum that has another use stays whole.
Block factor_sums(const Block &);

} // namespace heddle::ir
