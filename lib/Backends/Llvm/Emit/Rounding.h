// Inline sequences for rounding steps that a chip has no instruction for. LLVM would call a library
// for each lane.
//
// To round *to odd* is to truncate, and to set the last bit if anything was lost. A number with two
// bits to spare can then be rounded again, and comes out as if it were rounded once.
#pragma once

#include "Backends/Llvm/Emit/Arithmetic.h"

namespace heddle::codegen {

/// An f64 as an f32, rounded to odd.
llvm::Value *to_odd_f32(PartBuilder &, llvm::Value *);
/// A 64-bit integer rounded to odd, so that an f64 holds it.
llvm::Value *to_odd_53_bits(PartBuilder &, llvm::Value *, bool is_signed);

/// An f32 fma, by way of f64.
llvm::Value *emulate_fma(PartBuilder &, Operands);
/// Round, Trunc, Ceil or Floor.
llvm::Value *emulate_rounding(PartBuilder &, ir::Op, llvm::Value *);

} // namespace heddle::codegen
