// Rough costs, in cycles.
#pragma once

#include "IR/Walk.h"

namespace heddle::ir {

/// True for a `call_host`, which may take any time.
bool calls_host(const Stmt &);

/// The cost of running each statement once. It also serves as a measure of code size.
int64_t cost_of(const Block &, ExprWalker::Paths = ExprWalker::Paths::All);

/// True if the block is too long for copies of it to be worth their compile time.
bool is_long_body(const Block &);

/// The cost of one iteration, inner loops included, as an f64 that can be evaluated before the
/// loop. Absent if an inner loop's trip count is not known by then, or if it calls the host.
Expr cost_of_iteration(const For &);

} // namespace heddle::ir
