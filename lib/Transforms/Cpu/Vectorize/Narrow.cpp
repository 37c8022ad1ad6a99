#include "Transforms/Cpu/Vectorize/Narrow.h"

#include "Analysis/RangeChecks.h"
#include "Analysis/Uniformity.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_long(const Expr &e) { return is_integer(e.dtype()) && bits(e.dtype()) == 64; }

enum class Gain {
  None,
  IfFree, ///< Worth narrowing if its operands cost nothing to narrow.
  Always,
};

Gain gain_of(const Expr &e) {
  if (!is_operation(e) || !is_long(e.operands().back())) return Gain::None;
  switch (e.op()) {
  case Op::Mul:
  case Op::Div:
  case Op::Rem: return Gain::Always;
  case Op::Cast: return is_float(e.dtype()) ? Gain::Always : Gain::None;
  case Op::Shl:
  case Op::Shr: return is_long(e) ? Gain::IfFree : Gain::None;
  case Op::Add:
  case Op::Sub:
  case Op::Neg:
  case Op::Abs:
  case Op::Min:
  case Op::Max:
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::Eq:
  case Op::Ne:
  case Op::Lt:
  case Op::Le:
  case Op::Select: return Gain::IfFree;
  default: return Gain::None;
  }
}

/// A 32-bit type that holds the operation's 64-bit operands and result.
std::optional<DType> narrow_type(const Expr &e, Ranges &ranges) {
  for (DType type : {i32, u32}) {
    auto fits = [&](const Expr &x) { return !is_long(x) || ranges.of(x).fits(type); };
    if (std::ranges::all_of(e.operands(), fits) && fits(e)) return type;
  }
  return std::nullopt;
}

/// Strips the casts to 64 bits, which leave the low bits as they are.
Expr before_widening(const Expr &e) {
  return is_long(e) && e.is(Op::Cast) && is_integer(e[0].dtype()) ? before_widening(e[0]) : e;
}

bool narrows_for_free(const Expr &e) {
  const Expr &source = before_widening(e);
  return !is_long(source) || source.is(Op::Ramp) || source.is(Op::Broadcast);
}

/// Rewrites `ramp(base, 1) < limit` as `ramp(0, 1) < limit - base`, whose operands fit in 32 bits.
Expr compare_lane_numbers(const Expr &scalar, const Expr &wide, Ranges &ranges) {
  if ((!wide.is(Op::Lt) && !wide.is(Op::Le)) || wide[0].dtype() != i64) return wide;
  constexpr WideInt modest = WideInt(1) << 61; // No difference of these wraps.
  int side = wide[0].is(Op::Ramp) ? 0 : 1;
  const Expr &rising = wide[side], &limit = wide[1 - side];
  if (!rising.is(Op::Ramp) || constant_int(rising[1]) != 1 || !limit.is(Op::Broadcast) ||
      !ranges.of(scalar[side]).within({-modest, modest}))
    return wide;
  Expr bound = limit[0];
  if (!ranges.of(scalar[1 - side]).within({-modest, modest}))
    bound = max(min(bound, int64_t(2 * modest)), int64_t(-2 * modest));
  Exprs operands(2);
  operands[side] = ramp(int_constant(i32, 0), int_constant(i32, 1), wide.lanes());
  operands[1 - side] = cast(i32, max(min(bound - rising[0], wide.lanes()), -1));
  return fold(wide.op(), std::move(operands));
}

/// Rewrites `widened(x) < limit`, as in a bounds check, to compare at the width of `x`.
Expr compare_with_limit(const Expr &scalar, const Expr &wide, Ranges &ranges) {
  if (!wide.is(Op::Lt) || !wide[1].is(Op::Broadcast)) return wide;
  Expr x = before_widening(wide[0]);
  if (is_long(x)) return wide;
  Expr limit = wide[1][0];
  if (is_signed(limit.dtype())) {
    if (ranges.of(scalar[0]).low < 0) return wide;
    limit = cast(u64, max(limit, 0));
  }
  if (is_signed(x.dtype()))
    return ranges.of(scalar[1]).within({0, INT64_MAX}) ? narrow_index_is_below(x, limit) : wide;
  int width = bits(x.dtype());
  // If `x` is always below the greatest value of its type, the limit can be clamped to that.
  if (int64_t most = (int64_t(1) << width) - 1; ranges.of(scalar[0]).within({0, most - 1}))
    return lt(x, cast(integer_type(width, false), min(limit, most)));
  return lt(x, cast(integer_type(width, false), limit)) | le(int64_t(1) << width, limit);
}

/// Converts a ramp of i64s to f32 without 64-bit lanes. Its base is split in two numbers that are
/// exact as floats, so only their sum rounds.
Expr convert_ramp(const Expr &scalar, const Expr &wide, Ranges &ranges) {
  constexpr int digits = 24;
  constexpr WideInt limit = WideInt(1) << (2 * digits);
  if (!wide.is(Op::Cast) || wide.dtype() != f32 || !wide[0].is(Op::Ramp) || wide[0].dtype() != i64)
    return wide;
  const Expr &base = wide[0][0], &stride = wide[0][1];
  if (!ranges.of(scalar[0]).within({-limit, limit}) || !ranges.of(stride).within({-1024, 1024}))
    return wide;
  Expr low = base << (64 - digits) >> (64 - digits);
  return cast(f32, ramp(cast(i32, low), cast(i32, stride), wide.lanes())) + cast(f32, base - low);
}

/// The operations that take tens of instructions in 64 bits.
Exprs costly_operations(const For &loop, const Uniformity &uniformity, Ranges &ranges) {
  Exprs costly;
  ExprWalker([&](const Expr &e) {
    if (gain_of(e) != Gain::Always || e.is(Op::Mul) || !uniformity.varies(e)) return;
    if (e.is(Op::Cast) && ranges.of(e[0]).within(fits_mantissa)) return;
    if (!narrow_type(e, ranges)) costly.push_back(e);
  }).visit(loop.body);
  return costly;
}

/// The variables from outside the loop that these depend on, and that are not known to be small.
Exprs unbounded_inputs(const Exprs &operations, const Exprs &outer_variables, Ranges &ranges) {
  std::unordered_set<Expr> used;
  ExprWalker collect([&](const Expr &e) { used.insert(e); });
  for (const Expr &e : operations) collect.visit(e);
  Exprs inputs;
  for (const Expr &variable : outer_variables)
    if (is_long(variable) && used.contains(variable) && !ranges.of(variable).fits(i32))
      inputs.push_back(variable);
  return inputs;
}

/// The ranges that follow if the loop's variable and the inputs are within `bound` of zero, and the
/// test of that.
SmallIndices suppose(int64_t bound, const For &loop, const Exprs &inputs,
                     const Exprs &outer_variables, Ranges &outer) {
  SmallIndices small{bool_constant(true), std::make_unique<Ranges>(Interface())};
  auto require_small = [&](const Expr &e) {
    small.condition = small.condition & le(e, bound);
    if (is_signed(e.dtype())) small.condition = small.condition & le(-bound, e);
  };
  require_small(loop.begin);
  require_small(loop.end);
  for (const Expr &input : inputs) require_small(input);

  for (const Expr &variable : outer_variables) {
    if (is_float(variable.dtype())) continue;
    Range range = outer.of(variable);
    if (variable == loop.variable || std::ranges::count(inputs, variable) != 0)
      range = {std::clamp<WideInt>(range.low, -bound, bound),
               std::clamp<WideInt>(range.high, -bound, bound)};
    small.ranges->declare(variable, range);
  }
  walk(loop.body, [&](const Stmt &stmt) { small.ranges->declare(stmt); });
  return small;
}

} // namespace

Expr narrow(const Expr &scalar, const Expr &wide, Ranges &ranges) {
  Gain gain = gain_of(scalar);
  if (gain == Gain::None || !wide.type().is_vector() || !wide.is(scalar.op())) return wide;
  if (gain == Gain::IfFree && !std::ranges::all_of(wide.operands(), narrows_for_free)) return wide;
  std::optional<DType> type = narrow_type(scalar, ranges);
  if (!type && wide.is(Op::Cast)) return convert_ramp(scalar, wide, ranges);
  if (!type) {
    Expr by_lane_numbers = compare_lane_numbers(scalar, wide, ranges);
    return by_lane_numbers != wide ? by_lane_numbers : compare_with_limit(scalar, wide, ranges);
  }
  Exprs operands;
  for (const Expr &operand : wide.operands())
    operands.push_back(is_long(operand) ? cast(*type, before_widening(operand)) : operand);
  return cast(wide.dtype(), refold(wide, std::move(operands)));
}

std::optional<SmallIndices> assume_small_indices(const For &loop, const Uniformity &uniformity,
                                                 Ranges &ranges) {
  Exprs costly = costly_operations(loop, uniformity, ranges);
  if (costly.empty()) return std::nullopt;
  Exprs outer_variables = free_symbols(loop.body).variables;
  Exprs inputs = unbounded_inputs(costly, outer_variables, ranges);
  std::erase(inputs, loop.variable); // The loop's bounds speak for it.
  constexpr size_t max_inputs = 8;   // Each costs a test before the loop.
  inputs.resize(std::min(inputs.size(), max_inputs));

  // A tighter bound leaves room for sums and multiples of the index, but holds less often.
  std::optional<SmallIndices> best;
  int64_t max_saved = 0;
  for (int bound_bits : {31, 30, 28, 24}) {
    int64_t bound = (int64_t(1) << bound_bits) - 1;
    SmallIndices small = suppose(bound, loop, inputs, outer_variables, ranges);
    int64_t saved = std::ranges::count_if(
        costly, [&](const Expr &e) { return narrow_type(e, *small.ranges).has_value(); });
    if (saved <= max_saved) continue;
    max_saved = saved;
    best = std::move(small);
  }
  return best;
}

} // namespace heddle::ir
