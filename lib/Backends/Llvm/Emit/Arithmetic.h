// The operations on one part, with the meanings of docs/meanings.md where LLVM's differ.
#pragma once

#include "Analysis/Ranges.h"
#include "Backends/Llvm/Emit/FloatFacts.h"
#include "Backends/Llvm/Emit/VectorParts.h"

namespace heddle::codegen {

using Operands = llvm::ArrayRef<llvm::Value *>;

/// Each takes operands of one type, and gives that type, or i1 lanes for a comparison.
llvm::Value *emit_boolean_op(PartBuilder &, ir::Op, Operands);
llvm::Value *emit_float_op(PartBuilder &, ir::Op, DType, Operands);
/// `last` bounds the last operand: a divisor or a shift count may need no guard.
llvm::Value *emit_integer_op(PartBuilder &, ir::Op, DType, Operands, ir::Range last);
llvm::Value *emit_high_product(PartBuilder &, DType, llvm::Value *, llvm::Value *);
/// Of an f32, within the bound for fast_math.
llvm::Value *emit_quick_rsqrt(PartBuilder &, llvm::Value *);

/// Between numbers. `range` bounds an integer operand, and `reals` a float one.
llvm::Value *emit_cast(PartBuilder &, DType to, DType from, llvm::Value *, ir::Range range,
                       const FloatRange &reals = {});

} // namespace heddle::codegen
