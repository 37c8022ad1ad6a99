// The inexact functions of an f32 that only a CPU writes out, to spare it a library call. A GPU's
// library is inlined anyway, and its f64 is slow.
#pragma once

#include "Target/Chip.h"
#include "heddle/IR/Expr.h"

namespace heddle::ir {

bool has_cpu_form(const Expr &, const Chip &);

/// It keeps the library's bound. For rare operands it may still hold the op itself.
Expr cpu_form(const Expr &, const Chip &);

} // namespace heddle::ir
