#include "heddle/Builder/Operations.h"

#include "Builder/NarrowTotals.h"
#include "Builder/Typing.h"
#include "IR/Fold.h"

namespace heddle {
namespace {

using detail::Call;
using detail::Term;
using ir::Op;

template <class... More> Value apply(Op op, const Operand &first, const More &...more) {
  Call call(first.site());
  return call.result(operate(call, op, {call.read(first), call.read(more)...}));
}

Value apply_to_condition(Op op, const Operand &x) {
  Call call(x.site());
  return call.result(operate(call, op, {{as_condition(call, x)}}));
}

Value conversion(Op op, DType to, const Operand &x) {
  Call call(x.site());
  ir::Expr e = call.read(x).expr;
  if (call.checked(to) == e.dtype()) return call.result(accept_wrapping(call, e));
  if (op == Op::Bitcast && (to == boolean || e.dtype() == boolean || bits(to) != bits(e.dtype())))
    call.fail("bitcast needs two number types of one width, not ", e.dtype(), " and ", to);
  return call.result(ir::convert(op, to, shallow(call, e)));
}

} // namespace

Value detail::typed_constant(DType type, const Operand &number) {
  Call call(number.site());
  return call.result(convert(call, call.read(number), call.checked(type)));
}

Value lowest(DType type, detail::Site site) {
  Call call(site);
  return call.result(ir::make_constant(call.checked(type), lowest_bits(type)));
}

Value highest(DType type, detail::Site site) {
  Call call(site);
  return call.result(ir::make_constant(call.checked(type), highest_bits(type)));
}

Value cast(DType to, Operand x) { return conversion(Op::Cast, to, x); }
Value saturating_cast(DType to, Operand x) { return conversion(Op::SaturatingCast, to, x); }
Value bitcast(DType to, Operand x) { return conversion(Op::Bitcast, to, x); }

Value clamp(Operand x, Operand low, Operand high) {
  Call call(x.site());
  const Term terms[] = {call.read(x), call.read(low), call.read(high)};
  Term value = {convert(call, terms[0], common_type(call, terms, "clamp"))};
  Term raised = {operate(call, Op::Max, {value, terms[1]})};
  return call.result(operate(call, Op::Min, {raised, terms[2]}));
}

Value select(Operand condition, Operand if_true, Operand if_false) {
  Call call(condition.site());
  return call.result(
      operate(call, Op::Select,
              {{as_condition(call, condition)}, call.read(if_true), call.read(if_false)}));
}

Value detail::connect(Op op, std::initializer_list<Operand> conditions) {
  Call call(conditions.begin()->site());
  ir::Expr whole;
  for (const Operand &condition : conditions) {
    ir::Expr part = as_condition(call, condition);
    whole = whole ? operate(call, op, {{whole}, {part}}) : part;
  }
  return call.result(whole);
}

Value hint_likely(Operand x) { return apply_to_condition(Op::Likely, x); }
Value operator!(Operand x) { return apply_to_condition(Op::Not, x); }
Value operator!(Value x) { return !Operand(x, x.site()); }
Value operator>(Operand x, Operand y) { return apply(Op::Lt, y, x); }
Value operator>=(Operand x, Operand y) { return apply(Op::Le, y, x); }
Value fma(Operand x, Operand y, Operand z) { return apply(Op::Fma, x, y, z); }

#define HEDDLE_UNARY(function, op)                                                                 \
  Value function(Operand x) { return apply(Op::op, x); }
#define HEDDLE_BINARY(function, op)                                                                \
  Value function(Operand x, Operand y) { return apply(Op::op, x, y); }

HEDDLE_BINARY(operator+, Add)
HEDDLE_BINARY(operator-, Sub)
HEDDLE_BINARY(operator*, Mul)
HEDDLE_BINARY(operator/, Div)
HEDDLE_UNARY(operator-, Neg)
HEDDLE_UNARY(abs, Abs)
HEDDLE_BINARY(min, Min)
HEDDLE_BINARY(max, Max)
HEDDLE_BINARY(clamp_min, Max)
HEDDLE_BINARY(clamp_max, Min)

HEDDLE_BINARY(operator%, Rem)
HEDDLE_BINARY(floordiv, FloorDiv)
HEDDLE_BINARY(floormod, FloorMod)
HEDDLE_BINARY(ceildiv, CeilDiv)
HEDDLE_BINARY(mulhi, MulHi)
HEDDLE_BINARY(saturating_add, SaturatingAdd)
HEDDLE_BINARY(saturating_sub, SaturatingSub)

HEDDLE_BINARY(operator&, And)
HEDDLE_BINARY(operator|, Or)
HEDDLE_BINARY(operator^, Xor)
HEDDLE_UNARY(operator~, Not)
HEDDLE_BINARY(operator<<, Shl)
HEDDLE_BINARY(operator>>, Shr)
HEDDLE_BINARY(rotl, Rotl)
HEDDLE_BINARY(rotr, Rotr)
HEDDLE_UNARY(clz, Clz)
HEDDLE_UNARY(ctz, Ctz)
HEDDLE_UNARY(popcount, Popcount)

HEDDLE_BINARY(operator==, Eq)
HEDDLE_BINARY(operator!=, Ne)
HEDDLE_BINARY(operator<, Lt)
HEDDLE_BINARY(operator<=, Le)

HEDDLE_UNARY(round, Round)
HEDDLE_UNARY(nearbyint, Round)
HEDDLE_UNARY(trunc, Trunc)
HEDDLE_UNARY(ceil, Ceil)
HEDDLE_UNARY(floor, Floor)
HEDDLE_UNARY(isnan, IsNan)
HEDDLE_UNARY(isinf, IsInf)
HEDDLE_UNARY(isfinite, IsFinite)

HEDDLE_UNARY(sqrt, Sqrt)
HEDDLE_BINARY(fmin, FMin)
HEDDLE_BINARY(fmax, FMax)
HEDDLE_BINARY(fmod, FMod)
HEDDLE_BINARY(copysign, CopySign)
HEDDLE_BINARY(nextafter, NextAfter)
HEDDLE_BINARY(ldexp, Ldexp)

#define HEDDLE_ARITY_1 HEDDLE_UNARY
#define HEDDLE_ARITY_2 HEDDLE_BINARY
#define HEDDLE_MATH(id, name, arity, ...) HEDDLE_ARITY_##arity(name, id)
#include "heddle/IR/Ops.def"

} // namespace heddle
