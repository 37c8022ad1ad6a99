#include "Backends/Llvm/Emit/NarrowLanes.h"

#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

using OperandPair = std::optional<std::array<Expr, 2>>;

/// Lets can chain without end, and what is built here must stay within `max_depth`.
constexpr int max_narrowed_depth = 24;

bool same_value(const Expr &a, const Expr &b) {
  return a == b ||
         (a.dtype() == b.dtype() && constant_bits(a) && constant_bits(a) == constant_bits(b));
}

bool are_swapped(const OperandPair &x, const OperandPair &y) {
  return x && y && same_value((*x)[0], (*y)[1]) && same_value((*x)[1], (*y)[0]);
}

bool are_alike(const OperandPair &x, const OperandPair &y) {
  return x && y && same_value((*x)[0], (*y)[0]) && same_value((*x)[1], (*y)[1]);
}

} // namespace

Expr NarrowLanes::bare(const Expr &given) {
  Expr e = exprs_.definition(given);
  while (e.is(Op::Cast) && is_integer(e.dtype()) && is_integer(e[0].dtype()) &&
         exprs_.range(e[0]).fits(e.dtype()))
    e = exprs_.definition(e[0]);
  return e;
}

OperandPair NarrowLanes::operands_of(Op op, const Expr &given) {
  const Expr &e = exprs_.definition(given);
  if (!e.is(op) || !is_integer(e[0].dtype())) return std::nullopt;
  return std::array{bare(e[0]), bare(e[1])};
}

/// Each of these is right modulo the width of `e`.
OperandPair NarrowLanes::difference_spelled(const Expr &e) {
  // A difference that is compared, or made absolute, must itself be exact.
  auto exact_difference = [&](const Expr &x) -> OperandPair {
    Expr difference = bare(x);
    OperandPair pair = operands_of(Op::Sub, difference);
    if (!pair) return pair;
    Range a = exprs_.range((*pair)[0]), b = exprs_.range((*pair)[1]);
    return Range{a.low - b.high, a.high - b.low}.fits(difference.dtype()) ? pair : std::nullopt;
  };
  auto are_opposite = [&](const Expr &x, const Expr &y) {
    return (x.is(Op::Neg) && x[0] == y) || (y.is(Op::Neg) && y[0] == x) ||
           are_swapped(operands_of(Op::Sub, x), operands_of(Op::Sub, y));
  };
  if (e.is(Op::Abs)) return exact_difference(e[0]);
  if (e.is(Op::Max) && is_signed(e.dtype()) && are_opposite(e[0], e[1]))
    return exact_difference(e[e[0].is(Op::Neg)]);
  if (e.is(Op::Sub)) {
    OperandPair most = operands_of(Op::Max, bare(e[0])), least = operands_of(Op::Min, bare(e[1]));
    return are_alike(most, least) || are_swapped(most, least) ? most : std::nullopt;
  }
  if ((e.is(Op::Or) || e.is(Op::Add)) && e[0].is(Op::SaturatingSub) && !is_signed(e.dtype())) {
    OperandPair pair = operands_of(Op::SaturatingSub, e[0]);
    return are_swapped(pair, operands_of(Op::SaturatingSub, e[1])) ? pair : std::nullopt;
  }
  if (!e.is(Op::Select) || !are_opposite(e[1], e[2])) return std::nullopt;
  Expr test = exprs_.definition(e[0]);
  OperandPair compared = operands_of(test.is(Op::Le) ? Op::Le : Op::Lt, test);
  if (!compared) return std::nullopt;
  const auto &[lesser, greater] = *compared;
  if (constant_int(greater) == 0 && lesser == bare(e[2])) return exact_difference(e[2]);
  if (constant_int(lesser) == 0 && greater == bare(e[1])) return exact_difference(e[1]);
  bool agrees = are_swapped(compared, operands_of(Op::Sub, e[1])) ||
                are_alike(compared, operands_of(Op::Sub, e[2]));
  return agrees ? compared : std::nullopt;
}

OperandPair NarrowLanes::absolute_difference(const Expr &e) {
  OperandPair pair = is_integer(e.dtype()) ? difference_spelled(e) : std::nullopt;
  if (!pair) return pair;
  Range a = exprs_.range((*pair)[0]), b = exprs_.range((*pair)[1]);
  return Range{0, std::max(a.high - b.low, b.high - a.low)}.fits(e.dtype()) ? pair : std::nullopt;
}

Range NarrowLanes::range(const Expr &e) {
  OperandPair pair = absolute_difference(bare(e));
  if (!pair) return exprs_.range(e);
  Range a = exprs_.range((*pair)[0]), b = exprs_.range((*pair)[1]);
  return {0, std::max(a.high - b.low, b.high - a.low)};
}

std::optional<DType> NarrowLanes::common_type(int width, std::span<const Expr> operands) {
  for (DType type : {integer_type(width, false), integer_type(width, true)})
    if (std::ranges::all_of(operands, [&](const Expr &x) { return range(x).fits(type); }))
      return type;
  return std::nullopt;
}

Expr NarrowLanes::as(DType to, const Expr &e) {
  if (bits(e.dtype()) <= bits(to) || e.is(Op::Broadcast)) return cast(to, e);
  if (auto known = results_[to].find(e); known != results_[to].end()) return known->second;
  if (depth_ >= max_narrowed_depth) return {};
  ++depth_;
  Expr result = compute(to, exprs_.definition(e));
  --depth_;
  return results_[to][e] = result ? cast(to, result) : result;
}

Expr NarrowLanes::on_operands(DType type, const Expr &operation) {
  Exprs operands;
  for (const Expr &operand : operation.operands())
    if (!operands.emplace_back(as(type, operand))) return {};
  return fold(operation.op(), std::move(operands));
}

Expr NarrowLanes::compute(DType to, const Expr &e) {
  if (!is_operation(e)) return {};
  int width = bits(to);
  if (OperandPair pair = absolute_difference(e)) {
    std::optional<DType> type = common_type(width, *pair);
    Expr a = type ? as(*type, (*pair)[0]) : Expr(), b = a ? as(*type, (*pair)[1]) : Expr();
    if (b) return max(a, b) - min(a, b);
  }
  auto shifts_alike = [&] { return e[1].is(Op::Broadcast) && range(e[1]).within({0, width - 1}); };
  auto on_whole_operands = [&] {
    std::optional<DType> type = common_type(width, e.operands());
    return type ? on_operands(*type, e) : Expr();
  };
  switch (e.op()) {
  case Op::Cast:
    if (e[0].dtype() == boolean) return condition(width, e[0]);
    return is_integer(e[0].dtype()) ? as(to, e[0]) : Expr();
  // The low bits of these depend only on the low bits of their operands.
  case Op::Add:
  case Op::Sub:
  case Op::Neg:
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::Not: return on_operands(to, e);
  case Op::Mul: return width > 8 ? on_operands(to, e) : Expr(); // Few chips multiply bytes.
  case Op::Shl: return shifts_alike() ? on_operands(to, e) : Expr();
  case Op::Shr: return shifts_alike() ? on_whole_operands() : Expr();
  case Op::Min:
  case Op::Max:
  case Op::Abs: return on_whole_operands();
  case Op::Popcount: return range(e[0]).low >= 0 ? on_whole_operands() : Expr();
  case Op::Select: {
    Expr test = condition(width, e[0]), first = as(to, e[1]), second = as(to, e[2]);
    // To pack a wide mask pays only if that spares an arm its widening.
    if (!test && !(e[1].is(Op::Broadcast) && e[2].is(Op::Broadcast))) test = e[0];
    return test && first && second ? select(test, first, second) : Expr();
  }
  default: return {};
  }
}

Expr NarrowLanes::condition(int width, const Expr &e) {
  auto &results = results_[integer_type(width, false)];
  if (auto known = results.find(e); known != results.end()) return known->second;
  if (depth_ >= max_narrowed_depth) return {};
  ++depth_;
  Expr result = compute_condition(width, exprs_.definition(e));
  --depth_;
  return results[e] = result;
}

Expr NarrowLanes::compute_condition(int width, const Expr &e) {
  if (!is_operation(e) || e.is(Op::Broadcast)) return e;
  DType compared = e.operands().back().dtype();
  if (compared == boolean) {
    Exprs operands;
    for (const Expr &operand : e.operands())
      if (!operands.emplace_back(condition(width, operand))) return {};
    return refold(e, std::move(operands));
  }
  if (is_float(compared)) return {};
  if (bits(compared) <= width) return e;
  std::optional<DType> type = e.is(Op::Cast) ? std::nullopt : common_type(width, e.operands());
  return type ? on_operands(*type, e) : Expr();
}

} // namespace heddle::codegen
