// Sums of narrow integers, and of their products, that never widen each term on its own.
#pragma once

#include "Backends/Llvm/Emit/Expressions.h"

namespace heddle::codegen {

/// A vector of the type of `e`, which is an integer one, whose lanes have the same sum as those of
/// `e`. The terms may be in other lanes.
VectorParts emit_summands(PartBuilder &, ExprEmitter &, const ir::Expr &e);

} // namespace heddle::codegen
