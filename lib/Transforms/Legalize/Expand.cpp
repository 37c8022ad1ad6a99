#include "Transforms/Legalize/Expand.h"

#include "Analysis/Ranges.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Transforms/Legalize/Math/CpuMath.h"
#include "Transforms/Legalize/Math/InlineMath.h"

#include <limits>

namespace heddle::ir {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Expr magnitude(const Expr &x) { return fold(Op::Abs, {x}); }
Expr is_finite(const Expr &x) { return lt(magnitude(x), float_constant(x.type(), infinity)); }
Expr as_unsigned(const Expr &x) { return cast(integer_type(bits(x.dtype()), false), x); }

/// The divisor if it is a positive constant, and otherwise 0.
Bits positive_constant(const Expr &divisor) {
  Bits value = constant_bits(divisor).value_or(0);
  return is_signed(divisor.dtype()) && int64_t(value) < 0 ? 0 : value;
}

/// True where truncation has rounded the quotient up, given the remainder.
Expr rounded_up(const Expr &remainder, const Expr &divisor) {
  if (positive_constant(divisor)) return lt(remainder, 0);
  return ne(remainder, 0) & lt(remainder ^ divisor, 0);
}

Expr floor_div(const Expr &a, const Expr &b) {
  Bits known = positive_constant(b);
  if (std::has_single_bit(known)) return a >> std::countr_zero(known);
  if (!is_signed(a.dtype())) return a / b;
  if (!known) return a / b - cast(a.dtype(), rounded_up(a % b, b));
  // Inverting the bits mirrors the negative numbers onto the others, which truncate downwards.
  Expr sign = a >> (bits(a.dtype()) - 1);
  return cast(a.dtype(), as_unsigned(a ^ sign) / as_unsigned(b)) ^ sign;
}

Expr floor_mod(const Expr &a, const Expr &b) {
  if (std::has_single_bit(positive_constant(b))) return a & (b - 1);
  Expr remainder = a % b;
  if (!is_signed(a.dtype())) return remainder;
  return select(rounded_up(remainder, b), remainder + b, remainder);
}

Expr ceil_div(const Expr &a, const Expr &b) {
  if (std::has_single_bit(positive_constant(b)))
    return floor_div(a, b) + cast(a.dtype(), ne(floor_mod(a, b), 0));
  Expr remainder = a % b;
  Expr rounded_down = !is_signed(a.dtype()) || positive_constant(b)
                          ? lt(0, remainder)
                          : ne(remainder, 0) & le(0, remainder ^ b);
  return a / b + cast(a.dtype(), rounded_down);
}

double largest(DType type) { return real_value(type, highest_bits(type) - is_float(type)); }

Expr saturating_cast(DType to, Expr x) {
  DType from = x.dtype();
  if (is_integer(to) && is_integer(from)) {
    Range source = Range::of(from), target = Range::of(to);
    if (source.low < target.low) x = max(x, int64_t(target.low));
    if (source.high > target.high) x = min(x, int64_t(target.high));
  } else if (is_float(to) && largest(to) < largest(from)) {
    Expr rounded = cast(to, x), most = make_constant(to, highest_bits(to) - 1);
    Expr clamped = min(max(rounded, -most), most);
    return is_float(from) ? select(is_finite(x), clamped, rounded) : clamped;
  }
  return cast(to, x);
}

/// Floats of one sign are ordered as their encodings are.
Expr next_after(const Expr &x, const Expr &y) {
  DType integer = integer_type(bits(x.dtype()), true);
  Expr encoding = bitcast(integer, x);
  Expr outwards = lt(x, y) ^ lt(encoding, 0);
  Expr stepped = bitcast(x.dtype(), select(outwards, encoding + 1, encoding - 1));
  Expr least = fold(Op::CopySign, {make_constant(x.dtype(), 1), y});
  Expr moved = select(eq(x, y), y, select(eq(x, 0), least, stepped));
  return select(ne(x, x) | ne(y, y), x + y, moved);
}

/// One power of two cannot span the exponents, so there are three. A step down leaves more than
/// the precision still to go: if it rounds, the result is 0 anyway, and nothing rounds twice.
Expr ldexp(Expr x, const Expr &exponent) {
  DType integer = integer_type(bits(x.dtype()), true);
  int fraction = fraction_bits(x.dtype());
  int highest = highest_exponent(x.dtype()), lowest = 1 - highest;
  auto scale = [&](const Expr &by) { x = x * bitcast(x.dtype(), (by + highest) << fraction); };
  auto number = [&](int value) { return int_constant(integer, value); };

  Expr left = cast(integer, saturating_cast(i16, exponent));
  for (int round = 0; round < 2; ++round) {
    Expr step = select(lt(highest, left), number(highest),
                       select(lt(left, lowest), number(lowest + fraction + 1), number(0)));
    scale(step);
    left = left - step;
  }
  scale(min(max(left, lowest), highest));
  return x;
}

Expr shift_count(DType type, const Expr &count) {
  Expr by = as_unsigned(count);
  return cast(type, bits(by.dtype()) > bits(type) ? min(by, bits(type)) : by);
}

/// Neither part can overflow, and a tiny result keeps its digits.
Expr sigmoid(const Expr &x) {
  Expr one = float_constant(x.type(), 1), power = fold(Op::Exp, {-magnitude(x)});
  return select(lt(x, 0), power, one) / (one + power);
}

bool is_computed_in_f32(const Expr &e) {
  return is_short_float(e.dtype()) &&
         (!info(e.op()).is_exact() || e.is(Op::Fma) || e.is(Op::FMod) || e.is(Op::Ldexp));
}

Expr through_f32(const Expr &e, const PassContext &context) {
  Exprs operands;
  for (const Expr &x : e.operands()) operands.push_back(is_float(x.dtype()) ? cast(f32, x) : x);
  Expr wide = fold(e.op(), std::move(operands));
  return cast(e.dtype(), needs_expansion(wide, context) ? expand(wide, context) : wide);
}

} // namespace

bool needs_expansion(const Expr &e, const PassContext &context) {
  if (!is_operation(e)) return false;
  const OpInfo &row = info(e.op());
  return row.stage == OpStage::Lowered || is_computed_in_f32(e) ||
         row.is_inlined(e.dtype(), context.fast_math) ||
         has_cpu_form(e, Chip::of(context.target)) ||
         (row.rule == TypeRule::Count && e[1].type() != e.type());
}

Expr expand(const Expr &e, const PassContext &context) {
  if (is_computed_in_f32(e)) return through_f32(e, context);
  if (info(e.op()).is_inlined(e.dtype(), context.fast_math))
    return context.fast_math ? quick_form(e, Chip::of(context.target)) : inline_form(e);
  if (const Chip &chip = Chip::of(context.target); has_cpu_form(e, chip)) return cpu_form(e, chip);
  if (info(e.op()).rule == TypeRule::Test && !is_float(e[0].dtype()))
    return refold(e, e.operands());
  switch (e.op()) {
  case Op::FloorDiv: return floor_div(e[0], e[1]);
  case Op::FloorMod: return floor_mod(e[0], e[1]);
  case Op::CeilDiv: return ceil_div(e[0], e[1]);
  case Op::IsNan: return ne(e[0], e[0]);
  case Op::IsInf: return eq(magnitude(e[0]), float_constant(e[0].type(), infinity));
  case Op::IsFinite: return is_finite(e[0]);
  case Op::NextAfter: return next_after(e[0], e[1]);
  case Op::Ldexp: return ldexp(e[0], e[1]);
  case Op::Rsqrt: return 1 / fold(Op::Sqrt, {e[0]});
  case Op::Sigmoid: return sigmoid(e[0]);
  case Op::SaturatingCast: return saturating_cast(e.dtype(), e[0]);
  case Op::Shl:
  case Op::Shr: return fold(e.op(), {e[0], shift_count(e.dtype(), e[1])});
  case Op::Rotl:
  case Op::Rotr: return fold(e.op(), {e[0], cast(e.dtype(), e[1])});
  default: internal_error(info(e.op()).name, " has no expansion");
  }
}

} // namespace heddle::ir
