// Folding constructors. They evaluate constants, drop integer and boolean identities, and keep
// uniform and linear vectors as broadcasts and ramps. A scalar beside a vector is broadcast.
//
// They leave float arithmetic on variables alone, because it decides which products fuse.
#pragma once

#include "IR/Make.h"

namespace heddle::ir {

/// An op that does not name its type. An ill-typed one is an internal error.
Expr fold(Op, Exprs operands);
/// Cast, SaturatingCast or Bitcast.
Expr convert(Op, DType to, const Expr &);
/// The same operation on other operands, which may have other lanes.
Expr refold(const Expr &operation, Exprs operands);

/// `value`, as `cast` would convert it, in every lane.
Expr int_constant(Type, int64_t value);
Expr float_constant(Type, double value);
inline Expr index_constant(int64_t value) { return make_constant(i64, value); }
inline Expr bool_constant(bool value) { return make_constant(boolean, value); }

/// Gives `e` itself if it has that many lanes.
Expr broadcast(const Expr &e, int lanes);
Expr ramp(const Expr &base, const Expr &stride, int lanes);
/// Combines the lanes of `e`.
Expr reduce_lanes(Op combiner, const Expr &e);

inline Expr cast(DType to, const Expr &e) { return convert(Op::Cast, to, e); }
inline Expr bitcast(DType to, const Expr &e) { return convert(Op::Bitcast, to, e); }
inline Expr select(const Expr &c, const Expr &a, const Expr &b) {
  return fold(Op::Select, {c, a, b});
}
inline Expr operator-(const Expr &e) { return fold(Op::Neg, {e}); }
inline Expr operator~(const Expr &e) { return fold(Op::Not, {e}); }

// An integer beside an expression takes its type.
#define HEDDLE_BINARY(function, op)                                                                \
  inline Expr function(const Expr &a, const Expr &b) { return fold(op, {a, b}); }                  \
  inline Expr function(const Expr &a, int64_t b) {                                                 \
    return function(a, int_constant(a.dtype(), b));                                                \
  }                                                                                                \
  inline Expr function(int64_t a, const Expr &b) { return function(int_constant(b.dtype(), a), b); }
HEDDLE_BINARY(operator+, Op::Add)
HEDDLE_BINARY(operator-, Op::Sub)
HEDDLE_BINARY(operator*, Op::Mul)
HEDDLE_BINARY(operator/, Op::Div)
HEDDLE_BINARY(operator%, Op::Rem)
HEDDLE_BINARY(operator&, Op::And)
HEDDLE_BINARY(operator|, Op::Or)
HEDDLE_BINARY(operator^, Op::Xor)
HEDDLE_BINARY(operator<<, Op::Shl)
HEDDLE_BINARY(operator>>, Op::Shr)
HEDDLE_BINARY(min, Op::Min)
HEDDLE_BINARY(max, Op::Max)
HEDDLE_BINARY(eq, Op::Eq)
HEDDLE_BINARY(ne, Op::Ne)
HEDDLE_BINARY(lt, Op::Lt)
HEDDLE_BINARY(le, Op::Le)
#undef HEDDLE_BINARY

/// The conjunction of two masks, either of which may be absent.
inline Expr both(const Expr &a, const Expr &b) { return !a ? b : !b ? a : a & b; }

} // namespace heddle::ir
