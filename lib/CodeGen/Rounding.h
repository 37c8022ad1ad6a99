// Rounding steps that a chip has no instruction for, without a call for each lane.
//
// To round *to odd* is to truncate, and to set the last bit if anything was lost. A number with two
// bits to spare can then be rounded again, and comes out as if it were rounded once.
#pragma once

#include "CodeGen/Arithmetic.h"

namespace heddle::codegen {

/// An f64 as an f32, rounded to odd.
llvm::Value *to_odd_f32(PieceBuilder &, llvm::Value *);
/// A 64-bit integer rounded to odd, so that an f64 holds it.
llvm::Value *to_odd_53_bits(PieceBuilder &, llvm::Value *, bool is_signed);

/// An f32 fma, by way of f64.
llvm::Value *emulate_fma(PieceBuilder &, Operands);
/// Round, Trunc, Ceil or Floor.
llvm::Value *emulate_rounding(PieceBuilder &, ir::Op, llvm::Value *);

} // namespace heddle::codegen
