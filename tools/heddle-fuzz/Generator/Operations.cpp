#include "Generator/Operations.h"

#include "Generator/Shapes.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <limits>

namespace heddle::fuzz {
namespace {

using ir::Op;
using ir::TypeRule;

bool gives(const ir::OpInfo &row, DType type) {
  switch (row.rule) {
  case TypeRule::Same:
  case TypeRule::Count:
  case TypeRule::Select:
  case TypeRule::Bitcast: return contains(row.accepts, type);
  case TypeRule::Test: return type == boolean;
  case TypeRule::Convert: return true;
  case TypeRule::Widen:
  case TypeRule::Across: break;
  }
  return false;
}

/// Devices may differ in a library function's last bit, which a comparison or a cast would turn
/// into any difference at all. So its operands are moved to where only one result is right.
Value where_exact(Op op, const Value &x) {
  DType type = x.dtype(), encoding = integer_type(bits(type), false);
  if (op == Op::Rsqrt || ir::info(op).is_inlined(type, false)) return x;
  if (op == Op::Exp2) return round(x);
  Value nan = constant(type, std::numeric_limits<double>::quiet_NaN());
  if (op == Op::Log2)
    return select(isnan(x), nan,
                  bitcast(type, bitcast(encoding, x) & bitcast(encoding, lowest(type))));

  // The special values of these include multiples of pi, which are rounded.
  Value zero = constant(type, 0), infinity = highest(type);
  if (op == Op::Acos) return select(x < 0, nan, constant(type, 1));
  if (op == Op::Atan2) return select(x < 0, nan, zero);
  Value size = select(abs(x) < 2, zero, op == Op::Atan ? nan : infinity);
  return select(isnan(x), nan, copysign(size, x));
}

} // namespace

Op some_op(Dice dice, DType type) {
  // Sums of products decide what fuses, and comparisons make conditions that go both ways.
  if (dice["common"].one_in(type == boolean || is_float(type) ? 2 : 4))
    return type == boolean ? dice["op"].pick({Op::Lt, Op::Le, Op::Lt, Op::And, Op::Or})
                           : dice["op"].pick({Op::Add, Op::Sub, Op::Mul, Op::Mul});
  std::vector<Op> ops;
  for (const ir::OpInfo &row : ir::all_ops())
    if (gives(row, type) && (row.is_exact() || dice["inexact"].one_in(3))) ops.push_back(row.op);
  return dice["op"].pick(ops);
}

// There is no default, so a new exact op does not compile until it is here.
Value spell(Op op, DType result, const Values &operands, bool second) {
  using enum ir::Op;
  const Value &x = operands[0], &y = operands[1 % operands.size()], &z = operands.back();
  switch (op) {
  case Add: return x + y;
  case Sub: return x - y;
  case Mul: return x * y;
  case Div: return x / y;
  case Rem: return x % y;
  case Neg: return -x;
  case Abs: return abs(x);
  case Min: return second ? clamp_max(x, y) : min(x, y);
  case Max: return second ? clamp_min(x, y) : max(x, y);
  case FloorDiv: return floordiv(x, y);
  case FloorMod: return floormod(x, y);
  case CeilDiv: return ceildiv(x, y);
  case MulHi: return mulhi(x, y);
  case SaturatingAdd: return saturating_add(x, y);
  case SaturatingSub: return saturating_sub(x, y);
  case And: return second && result == boolean ? all(x, y) : x & y;
  case Or: return second && result == boolean ? any(x, y) : x | y;
  case Xor: return x ^ y;
  case Not: return second && result == boolean ? !x : ~x;
  case Shl: return x << y;
  case Shr: return x >> y;
  case Rotl: return rotl(x, y);
  case Rotr: return rotr(x, y);
  case Clz: return clz(x);
  case Ctz: return ctz(x);
  case Popcount: return popcount(x);
  case Eq: return x == y;
  case Ne: return x != y;
  case Lt: return second ? y > x : x < y;
  case Le: return second ? y >= x : x <= y;
  case IsNan: return isnan(x);
  case IsInf: return isinf(x);
  case IsFinite: return isfinite(x);
  case Select: return select(x, y, z);
  case Likely: return hint_likely(x);
  case Round: return second ? nearbyint(x) : round(x);
  case Trunc: return trunc(x);
  case Ceil: return ceil(x);
  case Floor: return floor(x);
  case Fma: return fma(x, y, z);
  case Sqrt: return sqrt(x);
  case FMin: return fmin(x, y);
  case FMax: return fmax(x, y);
  case CopySign: return copysign(x, y);
  case FMod: return fmod(x, y);
  case NextAfter: return nextafter(x, y);
  case Ldexp: return ldexp(x, y);
#define HEDDLE_OPERANDS_1 where_exact(op, x)
#define HEDDLE_OPERANDS_2 where_exact(op, x), where_exact(op, y)
#define HEDDLE_MATH(id, name, arity, ...)                                                          \
  case id: return name(HEDDLE_OPERANDS_##arity);
#include "heddle/IR/Ops.def"
  case Cast: return cast(result, x);
  case SaturatingCast: return saturating_cast(result, x);
  case Bitcast: return bitcast(result, x);
  case Broadcast:
  case Ramp:
  case ReduceAdd:
  case ReduceMul:
  case ReduceMin:
  case ReduceMax:
  case ReduceAnd:
  case ReduceOr: break;
  }
  internal_error("only passes make ", ir::info(op).name);
}

Value constant_of(DType type, Bits value) {
  return with_type(type, [&]<class T>(T) { return constant(type, from_bits<T>(value)); });
}

Value small_constant(Dice dice, DType type) {
  return constant_of(type,
                     wrap(type, dice.pick({1, 2, 3, 4, 0, -1, 5, 7, 8, 16, -2, -3, 10, 64, 100})));
}

Value plain_constant(Dice dice, DType type) {
  if (type == boolean || dice["any"].one_in(4)) return constant_of(type, any_value(dice, type));
  if (!is_float(type)) return small_constant(dice["number"], type);
  return constant(type,
                  dice["number"].pick({1.0, 0.0, -0.0, 0.0, -0.0, -1.0, 2.0, 0.5, 3.0, 10.0}));
}

Value without_payload(Op op, size_t position, const Value &operand) {
  bool shows = op == Op::Bitcast || (op == Op::CopySign && position == 1);
  return shows && is_float(operand.dtype()) ? select(isnan(operand), -1.5, operand) : operand;
}

} // namespace heddle::fuzz
