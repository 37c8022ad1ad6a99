#include "Backends/Llvm/Emit/FloatFacts.h"

#include "IR/Evaluate.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Support/FloatModes.h"

#include <algorithm>
#include <utility>

namespace heddle::codegen {

using namespace ir;

namespace {

bool is_below(double a, double b) { return a < b || (a == b && std::signbit(a) > std::signbit(b)); }
double lesser(double a, double b) { return std::min(a, b, is_below); }
double greater(double a, double b) { return std::max(a, b, is_below); }

FloatRange either(const FloatRange &a, const FloatRange &b) {
  return {lesser(a.low, b.low), greater(a.high, b.high), a.may_be_nan || b.may_be_nan,
          a.may_be_negative_nan || b.may_be_negative_nan};
}

FloatRange range_of_extreme(Op op, const FloatRange &a, const FloatRange &b) {
  auto pick = op == Op::Max || op == Op::FMax ? greater : lesser;
  FloatRange result = {pick(a.low, b.low), pick(a.high, b.high), false, false};
  if (op == Op::FMin || op == Op::FMax) {
    if (a.may_be_nan) result = either(result, b);
    if (b.may_be_nan) result = either(result, a);
    result.may_be_nan = a.may_be_nan && b.may_be_nan;
  } else {
    result.may_be_nan = a.may_be_nan || b.may_be_nan;
  }
  result.may_be_negative_nan = result.may_be_nan && !(op == Op::Max && max_clears_sign(a, b));
  return result;
}

} // namespace

bool FloatRange::may_be(double value) const {
  return !is_below(value, low) && !is_below(high, value);
}

bool max_clears_sign(const FloatRange &a, const FloatRange &b) {
  // With a positive number the maximum is one instruction, and clearing the sign would be another.
  auto is_positive = [](const FloatRange &x) { return x.low > 0 && !x.may_be_nan; };
  if ((is_positive(a) && b.may_be_negative_nan) || (is_positive(b) && a.may_be_negative_nan))
    return false;
  return (a.has_clear_sign() && !(a.may_be_nan && b.may_be_negative_nan)) ||
         (b.has_clear_sign() && !(b.may_be_nan && a.may_be_negative_nan));
}

FloatRange FloatFacts::of(const Expr &e) {
  if (!is_full_float(e.dtype())) return {};
  detail::DefaultFloats modes;
  if (!std::exchange(has_read_body_, true)) read_body();
  return look_up(e);
}

/// Assumes the best of every cell, and drops those that a store refutes until none is refuted.
void FloatFacts::read_body() {
  walk(body_, [&](const Stmt &stmt) {
    const auto *allocate = stmt.as<Allocate>();
    if (allocate && is_cell(*allocate) && is_full_float(allocate->memory.type().element))
      plain_cells_.insert(allocate->memory);
  });
  constexpr int max_rounds = 4;
  for (int round = 1; !assumptions_hold(); ++round)
    if (round == max_rounds) plain_cells_.clear();
}

bool FloatFacts::assumptions_hold() {
  known_.clear();
  size_t assumed = plain_cells_.size();
  walk(body_, [&](const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>()) {
      known_.emplace(let->variable, look_up(let->value));
    } else if (const auto *load = stmt.as<Load>(); load && plain_cells_.contains(load->memory)) {
      known_.emplace(load->variable, FloatRange{.may_be_negative_nan = false});
    } else if (const auto *store = stmt.as<Store>();
               store && plain_cells_.contains(store->memory)) {
      if (look_up(store->value).may_be_negative_nan) plain_cells_.erase(store->memory);
    }
  });
  return plain_cells_.size() == assumed;
}

FloatRange FloatFacts::look_up(const Expr &e) {
  if (!is_full_float(e.dtype())) return {};
  if (is_constant(e)) {
    double value = real_value(e.dtype(), e.bits());
    return std::isnan(value) ? FloatRange() : FloatRange{value, value, false, false};
  }
  if (auto found = known_.find(e); found != known_.end()) return found->second;
  return is_variable(e) ? FloatRange() : known_.emplace(e, derive(e)).first->second;
}

FloatRange FloatFacts::derive(const Expr &e) {
  FloatRange x = look_up(e[0]), y = look_up(e.operands().back());
  double least_size = std::max({0.0, x.low, -x.high});
  switch (e.op()) {
  case Op::Broadcast: return x;
  case Op::Select: return either(look_up(e[1]), y);
  case Op::Abs: return {least_size, std::max({0.0, -x.low, x.high}), x.may_be_nan, false};
  case Op::Min:
  case Op::Max:
  case Op::FMin:
  case Op::FMax: return range_of_extreme(e.op(), x, y);
  case Op::Mul:
    if (e[0] == e[1]) return {0.0, INFINITY, x.may_be_nan, x.may_be_nan};
    return at_corners(e);
  case Op::Div: return y.low > 0 || y.high < 0 ? at_corners(e) : FloatRange();
  case Op::Sqrt: return x.low < 0 ? FloatRange{.low = -0.0} : at_corners(e);
  case Op::Cast: return is_short_float(e[0].dtype()) ? FloatRange() : at_corners(e);
  case Op::Add:
  case Op::Sub:
  case Op::Neg:
  case Op::Fma:
  case Op::Round:
  case Op::Trunc:
  case Op::Ceil:
  case Op::Floor: return at_corners(e);
  default: return {};
  }
}

/// For an op that is monotonic in each operand while the others are fixed.
FloatRange FloatFacts::at_corners(const Expr &e) {
  size_t arity = e.operands().size();
  Bits ends[3][2] = {};
  bool may_be_nan = false;
  for (size_t i = 0; i < arity; ++i) {
    DType type = e[i].dtype();
    if (!is_float(type)) {
      Range range = integers_.of(e[i]);
      ends[i][0] = Bits(range.low), ends[i][1] = Bits(range.high);
      continue;
    }
    FloatRange range = look_up(e[i]);
    ends[i][0] = cast_bits(type, f64, to_bits(range.low));
    ends[i][1] = cast_bits(type, f64, to_bits(range.high));
    may_be_nan |=
        range.may_be_nan || (arity > 1 && (range.low == -INFINITY || range.high == INFINITY));
  }
  FloatRange result = {INFINITY, -INFINITY, may_be_nan, may_be_nan};
  for (unsigned corner = 0; corner < 1U << arity; ++corner) {
    Bits at = evaluate(e.op(), types_of(e), ends[0][corner & 1], ends[1][corner >> 1 & 1],
                       ends[2][corner >> 2]);
    double value = real_value(e.dtype(), at);
    if (std::isnan(value)) return {};
    result.low = lesser(result.low, value);
    result.high = greater(result.high, value);
  }
  return result;
}

} // namespace heddle::codegen
