// Tests whether an integer lies between two constants. Without mask registers each comparison of
// vectors takes up to two instructions, and joining them takes another.
#pragma once

#include "IR/Nodes.h"

namespace heddle::codegen {

/// The same mask with one comparison, for an `and` that ends in `low <= x` and `x <= high`. Absent
/// for any other expression.
ir::Expr join_range_test(const ir::Expr &);

} // namespace heddle::codegen
