// The inexact functions, as calls to SLEEF.
#pragma once

#include "CodeGen/Arithmetic.h"

#include <span>

namespace heddle::codegen {

/// The function for one op, on a full register of one type.
struct SleefFunction {
  ir::Op op;
  DType type;
  Isa isa;
  const char *symbol;
  void (*address)();
};

std::span<const SleefFunction> sleef_functions();

/// One call, on a scalar or on a piece of any length.
llvm::Value *emit_sleef_call(PieceBuilder &, ir::Op, Operands);

} // namespace heddle::codegen
