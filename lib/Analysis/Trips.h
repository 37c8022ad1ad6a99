#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// How often a loop runs, as an i64 that is at most 2^62: no loop lives to see more. Where the
/// ranges rule out overflow, it is a short expression whose own range is tight.
Expr count_trips(const For &, Ranges &);

} // namespace heddle::ir
