// What each op gives on scalars: the definition that the folder and the interpreter share.
#pragma once

#include "Support/Scalars.h"
#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// The element types of an operation.
struct OpTypes {
  DType result;
  DType first; ///< Of the first operand.
  DType last;  ///< Of the last operand.
};

OpTypes types_of(const Expr &operation);

/// One lane of any op whose rule is neither Widen nor Across. Operands past its arity are ignored.
/// For an inexact op this is only the interpreter's answer, which no pass may put in its place.
Bits evaluate(Op, OpTypes, Bits a, Bits b = 0, Bits c = 0);

/// What a combiner leaves unchanged.
Bits identity_of(Op combiner, DType);

} // namespace heddle::ir
