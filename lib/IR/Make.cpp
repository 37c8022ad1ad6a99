#include "IR/Make.h"

#include <algorithm>

namespace heddle::ir {
namespace {

Expr share(ExprNode node) { return Expr(std::make_shared<const ExprNode>(std::move(node))); }

} // namespace

Expr make_constant(DType type, Bits value) {
  return share({.kind = ExprKind::Constant, .type = type, .bits = wrap(type, value)});
}

Expr make_variable(std::string name, Type type) {
  return share({.kind = ExprKind::Variable, .type = type, .name = std::move(name)});
}

Expr make_operation(Op op, Type type, Exprs operands) {
  int depth = 0;
  for (const Expr &operand : operands) depth = std::max(depth, operand.depth());
  return share({.kind = ExprKind::Operation,
                .op = op,
                .type = type,
                .depth = depth + 1,
                .operands = std::move(operands)});
}

Memory make_memory(std::string name, Type type, int rank) {
  return Memory(std::make_shared<const MemoryNode>(MemoryNode{std::move(name), type, rank}));
}

std::optional<Bits> constant_bits(const Expr &e) {
  const Expr &scalar = e.is(Op::Broadcast) ? e[0] : e;
  return is_constant(scalar) ? std::optional(scalar.bits()) : std::nullopt;
}

std::optional<int64_t> constant_int(const Expr &e) {
  return is_float(e.dtype()) ? std::nullopt : constant_bits(e);
}

} // namespace heddle::ir
