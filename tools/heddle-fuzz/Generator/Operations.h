// Single operations and constants, made through the public builder.
#pragma once

#include "Dice.h"
#include "Support/Scalars.h"
#include "heddle/Builder/Operations.h"

namespace heddle::fuzz {

/// A row of the op table that can give this type.
ir::Op some_op(Dice, DType);
/// Calls the public function for the op. Some have a second spelling.
Value spell(ir::Op, DType result, const Values &operands, bool second_spelling);
/// Hides from the op what the meanings leave open: the bits of a NaN, its sign included.
Value without_payload(ir::Op, size_t position, const Value &operand);

Value constant_of(DType, Bits);
/// Of an integer type.
Value small_constant(Dice, DType);
/// Mostly one that is an identity of something, or nearly.
Value plain_constant(Dice, DType);

} // namespace heddle::fuzz
