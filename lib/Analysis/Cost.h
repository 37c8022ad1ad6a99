// Rough costs, in cycles.
#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle::ir {

/// Of running each statement once, so also a measure of the size of the code.
int64_t cost_of(const Block &);

/// Of one iteration, inner loops included, as an f64 that can be evaluated before the loop. Absent
/// if an inner loop's length is not known by then.
Expr cost_of_iteration(const For &);

} // namespace heddle::ir
