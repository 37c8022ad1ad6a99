// The 16-bit floats. Each is held as an i16, and becomes one of LLVM's floats only for an
// instruction that has the written meaning. LLVM's own expansions call a library for each lane,
// flush subnormals or round twice.
#pragma once

#include "Backends/Llvm/Emit/Arithmetic.h"

namespace heddle::codegen {

/// The value as LLVM's `half` or `bfloat`. Null unless the chip converts those itself.
llvm::Value *as_native(PartBuilder &, DType, llvm::Value *);

/// The same number as an f32.
llvm::Value *widen(PartBuilder &, DType from, llvm::Value *);
/// Rounds an f32 or an f64, once.
llvm::Value *narrow(PartBuilder &, DType to, llvm::Value *);

llvm::Value *emit_short_float_op(PartBuilder &, ir::Op, DType, Operands);

} // namespace heddle::codegen
