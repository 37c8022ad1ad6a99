#include "Builder/BufferState.h"
#include "Builder/Typing.h"
#include "IR/Make.h"

namespace heddle {
namespace {

using detail::Call;
using ir::AtomicOp;

/// An arithmetic or bitwise atomic types its operand as the matching operator does.
ir::Expr convert_for(Call &call, AtomicOp op, const Operand &operand, DType type) {
  detail::Term term = call.read(operand);
  auto as_for = [&](ir::Op plain, std::string_view what) {
    check_accepts(call, plain, type, what);
    return convert_operand(call, plain, term, type);
  };
  switch (op) {
  case AtomicOp::Add: return as_for(ir::Op::Add, "atomic_add");
  case AtomicOp::And: return as_for(ir::Op::And, "atomic_and");
  case AtomicOp::Or: return as_for(ir::Op::Or, "atomic_or");
  case AtomicOp::Xor: return as_for(ir::Op::Xor, "atomic_xor");
  default: return convert(call, term, type);
  }
}

} // namespace

Value Element::atomic(Call call, AtomicOp op, const Operand *value, const Operand *expected) const {
  const detail::BufferState &array = place(call);
  DType type = array.memory.type().element;
  ir::Expr old = ir::make_variable("old", type);
  ir::Atomic node{op, old, array.memory, indices_};
  if (value) {
    check_writable(call, array);
    node.value = convert_for(call, op, *value, type);
  }
  if (expected) node.expected = convert_for(call, op, *expected, type);
  call.emit(std::move(node));
  return call.result(old);
}

Value IRBuilder::atomic_add(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Add, &value);
}

Value IRBuilder::atomic_min(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Min, &value);
}

Value IRBuilder::atomic_max(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Max, &value);
}

Value IRBuilder::atomic_and(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::And, &value);
}

Value IRBuilder::atomic_or(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Or, &value);
}

Value IRBuilder::atomic_xor(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Xor, &value);
}

Value IRBuilder::atomic_exchange(Element &&place, Operand value) {
  return place.atomic({*state_, value.site()}, AtomicOp::Exchange, &value);
}

Value IRBuilder::atomic_load(Element &&place, Site site) {
  return place.atomic({*state_, site}, AtomicOp::Load);
}

Value IRBuilder::atomic_cas(Element &&place, Operand expected, Operand desired) {
  return place.atomic({*state_, expected.site()}, AtomicOp::CompareExchange, &desired, &expected);
}

} // namespace heddle
