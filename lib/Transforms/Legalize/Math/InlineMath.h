// The inexact functions of an f32 that are written out as exact operations. They vectorise as any
// expression does, and give the same bits on every device.
#pragma once

#include "Target/Chip.h"
#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// For an op whose row has an `inlined` bound.
Expr inline_form(const Expr &);

/// For an op whose row has a `quick` bound. It may take a subnormal operand or result for zero.
Expr quick_form(const Expr &, const Chip &);

} // namespace heddle::ir
