// The inexact functions, and `fmod` of vectors, as calls to SLEEF.
#pragma once

#include "Backends/Llvm/Emit/Arithmetic.h"
#include "Target/Families.h"

#include <span>

namespace heddle::codegen {

/// The function for one op, on a full register of one type.
struct SleefFunction {
  ir::Op op;
  DType type;
  X86Level level;
  const char *symbol;
  void (*address)();
};

std::span<const SleefFunction> sleef_functions();

/// On a scalar, or on a part of any length.
llvm::Value *emit_sleef_call(PartBuilder &, ir::Op, Operands);

} // namespace heddle::codegen
