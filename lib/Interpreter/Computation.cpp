#include "Interpreter/Computation.h"

#include "IR/OpTable.h"

#include <algorithm>
#include <functional>

namespace heddle::interpreter {
namespace {

using ir::Op;
using Routine = Computation::Routine;

void each_lane(const Computation &c, Bits *r) {
  for (uint32_t k = 0; k < c.lanes; ++k)
    r[c.result + k] = evaluate(c.op, c.types, r[c.a + k], r[c.b + k], r[c.c + k]);
}

void broadcast(const Computation &c, Bits *r) { std::fill_n(r + c.result, c.lanes, r[c.a]); }

void ramp(const Computation &c, Bits *r) {
  for (uint32_t k = 0; k < c.lanes; ++k)
    r[c.result + k] = wrap(c.types.result, r[c.a] + k * r[c.b]);
}

void across(const Computation &c, Bits *r) {
  Op combiner = combiner_of(c.op);
  Bits lanes[ir::max_lanes];
  std::copy_n(r + c.a, c.lanes, lanes);
  for (uint32_t half = c.lanes / 2; half > 0; half /= 2)
    for (uint32_t k = 0; k < half; ++k)
      lanes[k] = evaluate(combiner, c.types, lanes[k], lanes[k + half]);
  r[c.result] = lanes[0];
}

// Short cuts for the commonest ops, which must give what `evaluate` gives.

/// Applies `Action` to operands read as `In`, and narrows what it gives to `Out`.
template <class In, class Out, class Action> void binary(const Computation &c, Bits *r) {
  for (uint32_t k = 0; k < c.lanes; ++k)
    r[c.result + k] = to_bits(Out(Action()(from_bits<In>(r[c.a + k]), from_bits<In>(r[c.b + k]))));
}

void select(const Computation &c, Bits *r) {
  for (uint32_t k = 0; k < c.lanes; ++k) r[c.result + k] = r[c.a + k] ? r[c.b + k] : r[c.c + k];
}

template <class T> Routine short_cut(Op op) {
  // Integers are worked on as Bits, which wrap where a signed type would overflow.
  using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T, Bits>;
  switch (op) {
  case Op::Add: return binary<Wrapping, T, std::plus<>>;
  case Op::Sub: return binary<Wrapping, T, std::minus<>>;
  case Op::Mul: return binary<Wrapping, T, std::multiplies<>>;
  case Op::And: return binary<Bits, Bits, std::bit_and<>>;
  case Op::Or: return binary<Bits, Bits, std::bit_or<>>;
  case Op::Xor: return binary<Bits, Bits, std::bit_xor<>>;
  case Op::Eq: return binary<T, bool, std::equal_to<>>;
  case Op::Ne: return binary<T, bool, std::not_equal_to<>>;
  case Op::Lt: return binary<T, bool, std::less<>>;
  case Op::Le: return binary<T, bool, std::less_equal<>>;
  case Op::Select: return select;
  default: return each_lane;
  }
}

Routine routine_for(Op op, DType operand) {
  if (op == Op::Broadcast) return broadcast;
  if (op == Op::Ramp) return ramp;
  if (info(op).rule == ir::TypeRule::Across) return across;
  return with_type(operand, [&]<class T>(T) -> Routine {
    if constexpr (Number<T>) return short_cut<T>(op);
    return each_lane;
  });
}

} // namespace

Computation::Computation(const ir::Expr &operation, Register result, Register a, Register b,
                         Register c)
    : routine(routine_for(operation.op(), operation[0].dtype())), op(operation.op()),
      types(types_of(operation)), lanes(std::max(operation.lanes(), operation[0].lanes())),
      result(result), a(a), b(b), c(c) {}

} // namespace heddle::interpreter
