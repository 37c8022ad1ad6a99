// Passes and back ends work out an expression anew in each block that uses it. A bulky one in many
// blocks would then cost the product of the two, so it is bound to a variable in a block around
// them.
#pragma once

#include "heddle/IR/Function.h"

namespace heddle::ir {

/// True if the expression has too many distinct operations to be copied freely.
bool is_bulky(const Expr &);

Function bind_shared_expressions(const Function &);

} // namespace heddle::ir
