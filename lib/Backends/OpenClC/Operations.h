// Heddle's operations in OpenCL C, for any operands. Each operand's text is used once.
#pragma once

#include "Backends/OpenClC/Helpers.h"
#include "heddle/IR/Expr.h"

namespace heddle::codegen::clc {

/// Any op but a conversion. `type` is that of its last operand.
Code operation(Helpers &, ir::Op, DType type, const std::vector<Code> &operands);
Code conversion(Helpers &, DType to, DType from, const Code &);

/// C's operator for the op, or null. Its meaning may differ from Heddle's.
const char *operator_of(ir::Op);

/// A value's bits as an unsigned integer of at least its width, and back.
Code to_word(DType word, DType type, const Code &value);
Code from_word(DType type, const Code &word);

} // namespace heddle::codegen::clc
