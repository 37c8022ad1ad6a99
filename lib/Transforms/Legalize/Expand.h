// What lower-intrin puts in place of the operations that back ends do not know.
#pragma once

#include "Transforms/Pass.h"

namespace heddle::ir {

/// True for a Lowered op, an inexact one that is inlined, one on 16-bit floats that is computed in
/// f32, and a shift or rotation whose count has a type of its own.
bool needs_expansion(const Expr &, const PassContext &);

/// The same value from Core ops, without branches: exactly, or within an inexact op's bound.
Expr expand(const Expr &, const PassContext &);

} // namespace heddle::ir
