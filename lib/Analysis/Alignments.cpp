#include "Analysis/Alignments.h"

#include "IR/Make.h"
#include "IR/Walk.h"

#include <algorithm>
#include <bit>

namespace heddle::ir {

Alignments::Alignments(const Function &function) {
  walk(function.body(), [&](const Stmt &stmt) { declare(stmt); });
}

void Alignments::declare(const Stmt &stmt) {
  if (const auto *let = stmt.as<Let>()) declare(let->variable, low_zeros(let->value));
  if (const auto *loop = stmt.as<For>())
    declare(loop->variable, std::min(low_zeros(loop->begin), low_zeros(loop->step)));
}

int Alignments::low_zeros(const Expr &e) {
  if (!is_integer(e.dtype()) || e.type().is_vector()) return 0;
  if (is_constant(e)) return std::min(std::countr_zero(e.bits()), bits(e.dtype()));
  if (auto known = zeros_.find(e); known != zeros_.end()) return known->second;
  if (is_variable(e)) return 0;
  int zeros = std::min(of_operation(e), bits(e.dtype()));
  return zeros_[e] = zeros;
}

int Alignments::of_operation(const Expr &e) {
  switch (e.op()) {
  case Op::Add:
  case Op::Sub:
  case Op::Min:
  case Op::Max:
  case Op::Or: return std::min(low_zeros(e[0]), low_zeros(e[1]));
  case Op::Select: return std::min(low_zeros(e[1]), low_zeros(e[2]));
  case Op::And: return std::max(low_zeros(e[0]), low_zeros(e[1]));
  case Op::Mul: return low_zeros(e[0]) + low_zeros(e[1]);
  case Op::Shl: return low_zeros(e[0]) + int(std::min<Bits>(constant_bits(e[1]).value_or(0), 64));
  case Op::Neg:
  case Op::Cast: return low_zeros(e[0]);
  default: return 0;
  }
}

std::optional<FlippedRamp> as_flipped_ramp(const Expr &e,
                                           const std::function<Expr(const Expr &)> &definition) {
  Expr index = definition(e);
  if (index.is(Op::Cast)) index = definition(index[0]);
  if (!index.is(Op::Xor)) return std::nullopt;
  for (int side : {0, 1}) {
    Expr lanes = definition(index[side]), bits = definition(index[1 - side]);
    if (lanes.is(Op::Ramp) && constant_int(lanes[1]) == 1 && bits.is(Op::Broadcast))
      return FlippedRamp{lanes[0], bits[0]};
  }
  return std::nullopt;
}

} // namespace heddle::ir
