#include "IR/Fold.h"

#include "IR/Evaluate.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Support/FloatModes.h"

#include <algorithm>

namespace heddle::ir {
namespace {

Expr checked(Op op, Type type, Exprs operands) {
  if (auto error = type_error(op, type, operands)) internal_error(*error);
  return make_operation(op, type, std::move(operands));
}

bool is_value(const Expr &e, int64_t value) {
  return constant_bits(e) == wrap(e.dtype(), Bits(value));
}

/// For an op with an identity on either side, and perhaps an element that absorbs the other.
Expr drop_identity(const Expr &e, int64_t identity, std::optional<int64_t> absorbing = {}) {
  for (int side : {0, 1}) {
    if (is_value(e[side], identity)) return e[1 - side];
    if (absorbing && is_value(e[side], *absorbing)) return e[side];
  }
  return e;
}

Expr fold_identities(const Expr &e) {
  if (e.is(Op::Select)) {
    if (auto condition = constant_int(e[0])) return e[*condition ? 1 : 2];
    return e;
  }
  if (info(e.op()).names_its_type() && e.type() == e[0].type()) return e[0];
  if (is_float(e[0].dtype())) return e;
  switch (e.op()) {
  case Op::Add:
  case Op::Xor: return drop_identity(e, 0);
  case Op::Mul: return drop_identity(e, 1, 0);
  case Op::And: return drop_identity(e, -1, 0);
  case Op::Or: return drop_identity(e, 0, -1);
  case Op::Sub:
  case Op::Shl:
  case Op::Shr: return is_value(e[1], 0) ? e[0] : e;
  case Op::Div:
  case Op::FloorDiv:
  case Op::CeilDiv: return is_value(e[1], 1) ? e[0] : e;
  case Op::Not: return e[0].is(Op::Not) ? e[0][0] : e;
  case Op::Abs: return is_signed(e.dtype()) ? e : e[0];
  case Op::Round:
  case Op::Trunc:
  case Op::Ceil:
  case Op::Floor: return e[0];
  case Op::IsNan:
  case Op::IsInf: return int_constant(e.type(), 0);
  case Op::IsFinite: return int_constant(e.type(), 1);
  default: return e;
  }
}

bool is_linear(const Expr &e) { return e.is(Op::Ramp) || e.is(Op::Broadcast); }

Expr stride_of(const Expr &linear) {
  return linear.is(Op::Ramp) ? linear[1] : int_constant(linear.dtype(), 0);
}

/// All of these hold in wrapping arithmetic.
Expr fold_ramps(const Expr &e) {
  if (!std::ranges::all_of(e.operands(), is_linear)) return e;
  auto on_parts = [&](const Expr &linear, const auto &action) {
    return ramp(action(linear[0]), action(linear[1]), e.lanes());
  };
  switch (e.op()) {
  case Op::Add:
  case Op::Sub:
    return ramp(fold(e.op(), {e[0][0], e[1][0]}), fold(e.op(), {stride_of(e[0]), stride_of(e[1])}),
                e.lanes());
  case Op::Neg: return on_parts(e[0], [](const Expr &part) { return -part; });
  case Op::Not: return ramp(~e[0][0], -e[0][1], e.lanes());
  case Op::Mul:
    if (e[0].is(Op::Broadcast)) return on_parts(e[1], [&](const Expr &p) { return p * e[0][0]; });
    [[fallthrough]];
  case Op::Shl:
    if (!e[1].is(Op::Broadcast)) return e;
    return on_parts(e[0], [&](const Expr &part) { return fold(e.op(), {part, e[1][0]}); });
  case Op::Cast:
    if (!is_integer(e.dtype()) || bits(e.dtype()) > bits(e[0].dtype())) return e;
    return on_parts(e[0], [&](const Expr &part) { return cast(e.dtype(), part); });
  default: return e;
  }
}

/// `e` works lane by lane.
Expr fold_lanewise(const Expr &e) {
  const Exprs &operands = e.operands();
  if (std::ranges::all_of(operands, is_constant) && info(e.op()).is_exact()) {
    detail::DefaultFloats floats; // the builder folds under the application's modes
    Bits values[3] = {};
    std::ranges::transform(operands, values, &Expr::bits);
    return make_constant(e.dtype(), evaluate(e.op(), types_of(e), values[0], values[1], values[2]));
  }
  if (std::ranges::all_of(operands, [](const Expr &x) { return x.is(Op::Broadcast); })) {
    Exprs scalars;
    for (const Expr &operand : operands) scalars.push_back(operand[0]);
    return broadcast(refold(e, std::move(scalars)), e.lanes());
  }
  Expr simpler = fold_identities(e);
  return simpler == e ? fold_ramps(e) : simpler;
}

} // namespace

Expr fold(Op op, Exprs operands) {
  if (info(op).rule == TypeRule::Across) return reduce_lanes(combiner_of(op), operands[0]);
  int lanes = 1;
  for (const Expr &operand : operands) lanes = std::max(lanes, operand.lanes());
  for (Expr &operand : operands) operand = broadcast(operand, lanes);
  Type type = result_type(op, operands);
  return fold_lanewise(checked(op, type, std::move(operands)));
}

Expr convert(Op op, DType to, const Expr &e) {
  return fold_lanewise(checked(op, {to, e.lanes()}, {e}));
}

Expr refold(const Expr &operation, Exprs operands) {
  if (operation.is(Op::Broadcast)) return broadcast(operands[0], operation.lanes());
  if (operation.is(Op::Ramp)) return ramp(operands[0], operands[1], operation.lanes());
  if (info(operation.op()).names_its_type())
    return convert(operation.op(), operation.dtype(), operands[0]);
  return fold(operation.op(), std::move(operands));
}

Expr int_constant(Type type, int64_t value) {
  return broadcast(make_constant(type.element, cast_bits(type.element, i64, value)), type.lanes);
}

Expr float_constant(Type type, double value) {
  Bits converted = cast_bits(type.element, f64, to_bits(value));
  return broadcast(make_constant(type.element, converted), type.lanes);
}

Expr broadcast(const Expr &e, int lanes) {
  return e.lanes() == lanes ? e : checked(Op::Broadcast, {e.dtype(), lanes}, {e});
}

Expr ramp(const Expr &base, const Expr &stride, int lanes) {
  if (lanes == 1 || constant_int(stride) == 0) return broadcast(base, lanes);
  return checked(Op::Ramp, {base.dtype(), lanes}, {base, stride});
}

Expr reduce_lanes(Op combiner, const Expr &e) {
  if (e.lanes() == 1) return e;
  bool idempotent = combiner != Op::Add && combiner != Op::Mul;
  if (idempotent && e.is(Op::Broadcast)) return e[0];
  return checked(across_lanes(combiner), e.dtype(), {e});
}

} // namespace heddle::ir
