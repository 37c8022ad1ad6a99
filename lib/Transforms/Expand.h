// What lower-intrin puts in place of the operations that back ends do not know.
#pragma once

#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// True for a Lowered op, and for a shift or rotation whose count has a type of its own.
bool needs_expansion(const Expr &);

/// The same value from Core ops, exactly and without branches.
Expr expand(const Expr &);

} // namespace heddle::ir
