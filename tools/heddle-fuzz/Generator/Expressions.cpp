// Expressions. The op table says which ops can give a type, and what they take.
#include "Generator/Generator.h"

#include "IR/OpTable.h"

namespace heddle::fuzz {
namespace {

using ir::Op;
using ir::TypeRule;

DType as_wide_as(Dice dice, DType type) {
  std::vector<DType> others;
  for (DType other : all_dtypes)
    if (other != type && other != boolean && bits(other) == bits(type)) others.push_back(other);
  return dice.pick(others);
}

/// Mostly keeps the result from collapsing to 0 or NaN.
Value tame(Dice dice, Op op, size_t position, DType result, const Value &operand) {
  if (dice.below(3) == 0) return operand;
  if (op == Op::Sqrt || op == Op::Rsqrt || op == Op::Log || op == Op::Log2) return abs(operand);
  if (position != 1) return operand;
  if (ir::info(op).rule == TypeRule::Count) return operand & (bits(result) - 1);
  bool divides = op == Op::Div || op == Op::FloorDiv || op == Op::CeilDiv;
  return divides && is_integer(result) && dice.below(3) == 1 ? operand % 11 : operand;
}

} // namespace

Value Generator::expression(Dice dice, DType type, int depth) {
  Part part = dice.make({Sort::Expression, depth, type});
  depth = part.size;
  if (part.sort == Sort::Arithmetic) return adapt(arithmetic(dice, part.type), type);
  int64_t form = depth > 0 ? dice["form"].below(32) : 0;
  if (form < 6) return leaf(dice["leaf"], type);
  if (form < 7) return choice(dice["choice"], type, 0);
  if (form < 11 && is_integer(type)) return arithmetic(dice["arithmetic"], type, depth + 1);
  if (form == 29 && depth > 1) return remember(dice, retest(dice["retest"], type));
  if (form < 13 && depth > 1) return remember(dice, tangle(dice["tangle"], type));
  if (form < 15 && depth > 1) return adapt(remember(dice, rule_instance(dice["rule"], type)), type);
  if (form == 30 && launch_) return remember(dice, warp_operation(dice, type, depth - 1));
  if (form == 28 && is_float(type)) return adapt(bounded(dice["bounded"]), type);
  if (form == 27 && !counters_.empty()) return adapt(bit_test(dice["bit"]), type);
  if (form == 31) return casts(dice, type, depth);
  return remember(dice, operation(dice, type, depth));
}

/// Two in a row, of which the first may or may not lose something.
Value Generator::casts(Dice dice, DType type, int depth) {
  DType first = some_type(dice["first"]), second = some_type(dice["second"], true);
  if (is_integer(first) && dice["other sign"].one_in(2))
    second = integer_type(bits(first), !is_signed(first));
  return adapt(adapt(expression(dice["value"], first, depth - 1), second), type);
}

/// An integer that fills its known range, which ends near one that allows a shorter conversion.
Value Generator::bounded(Dice dice) {
  DType type = dice["type"].pick({i64, u64});
  Value scrambled = leaf(dice["leaf"], type) * constant_of(type, 0x9E3779B97F4A7C15);
  return scrambled >> (64 - dice["bits"].pick({31, 32, 33, 51, 52, 53, 54, 63}));
}

Value Generator::condition(Dice dice) {
  if (launch_ && dice["on threads"].one_in(3)) return thread_condition(dice["on threads"]);
  // The same in all lanes, which keeps its branch a branch.
  if (dice["uniform"].one_in(6)) return (extent_of(short_) & 3) != dice["value"].below(4);
  if (!counters_.empty() && dice["scattered"].below(6) > (style_ == Feature::Branchy ? 1 : 4)) {
    // Whatever the data, some iterations go each way.
    auto any = [](const auto &) { return true; };
    Value x = dice["first"].find(counters_, any)->position * dice["by"].pick({1, 3, 5});
    const Variable *variable = dice["variable"].find(variables_, any);
    Value y = variable && dice["by data"].one_in(3)
                  ? adapt(*variable->var, i64)
                  : dice["second"].find(counters_, any)->position * 2;
    return ((x + y + dice["plus"].below(7)) >> dice["shift"].pick({0, 0, 1, 3}) & 3) <
           dice["odds"].pick({2, 1, 1, 3});
  }
  auto is_test = [](const Known &known) { return known.value.dtype() == boolean; };
  if (const Known *old = dice["old"].find(values_, is_test); old && dice["again"].one_in(4))
    return old->value;
  if (!dice["on indices"].one_in(2)) return expression(dice["any"], boolean);
  DType type = dice["narrow"].one_in(3) ? some_type(dice["type"], true) : i64;
  Value left = arithmetic(dice["left"], type), right = arithmetic(dice["right"], type, 1);
  return remember(dice, comparison(dice, left, right));
}

/// What programs do to indices, and the simplifier reasons about: few variables, small constants.
Value Generator::arithmetic(Dice dice, DType type, int depth) {
  depth = dice.make({Sort::Arithmetic, depth, type}).size;
  if (depth == 0 || dice["form"].below(4) == 0) {
    auto any = [](const auto &) { return true; };
    int64_t source = dice["source"].below(8);
    const Counter *counter = dice["which"].find(counters_, any);
    if (source == 0) return small_constant(dice["constant"], type);
    if (source < 6 && counter) return adapt(counter->position, type);
    if (source < 7) return adapt(dice["argument"].find(arguments_, any)->value, type);
    return leaf(dice["leaf"], type);
  }
  Op op = dice["op"].pick({Op::Add, Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Mul, Op::Div,
                           Op::Rem, Op::FloorDiv, Op::FloorMod, Op::CeilDiv, Op::Min, Op::Max,
                           Op::And, Op::Shl, Op::Shr, Op::Or, Op::Xor});
  bool is_sum = op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max;
  Value left = arithmetic(dice["left"], type, depth - 1);
  Value right = dice["variable"].one_in(is_sum ? 2 : 8) ? arithmetic(dice["right"], type, depth - 1)
                                                        : small_constant(dice["constant"], type);
  // A flattened index, about to be taken apart.
  if (!is_sum && dice["flattened"].one_in(4)) {
    Value row = apply(op == Op::Shr ? Op::Shl : Op::Mul, type, {left, right});
    left = row + (arithmetic(dice["column"], type, 0) & dice["columns"].pick({1, 3, 7}));
  }
  return remember(dice, apply(op, type, {left, right}));
}

Value Generator::leaf(Dice dice, DType type) {
  // Of the type itself if there is one, else of any.
  auto find = [&](const auto &things, auto type_of) {
    Dice which = dice["which"];
    auto *same = which.find(things, [&](const auto &thing) { return type_of(thing) == type; });
    return same ? same : which.find(things, [](const auto &) { return true; });
  };
  auto type_of_value = [](const Known &known) { return known.value.dtype(); };

  int64_t source = dice["source"].below(style_ == Feature::Branchy ? 15 : 20);
  if (source < 1) return plain_constant(dice["plain"], type);
  if (source < 4) return constant_of(type, any_value(dice["constant"], type));
  if (source < 8) {
    if (auto *variable = find(variables_, [](const Variable &v) { return v.var->dtype(); }))
      return adapt(*variable->var, type);
  } else if (source < 11) {
    if (const Known *known = find(values_, type_of_value)) return adapt(known->value, type);
  } else if (source < 12) {
    return adapt(find(arguments_, type_of_value)->value, type);
  } else if (source < 14) {
    if (auto *counter = find(counters_, [](const Counter &) { return i64; }))
      return adapt(counter->position, type);
  }
  return remember(dice, adapt(load(dice["load"], type), type));
}

Value Generator::operation(Dice dice, DType type, int depth) {
  const ir::OpInfo &row = ir::info(some_op(dice, type));
  DType open = type;
  if (row.rule == TypeRule::Test) open = some_type(dice["type"]);
  if (row.rule == TypeRule::Convert) open = dice["type"].pick(all_dtypes);
  if (row.rule == TypeRule::Bitcast) open = as_wide_as(dice["type"], type);

  Values operands;
  for (int k = 0; k < row.arity; ++k) {
    Dice own = dice[k];
    DType wanted = row.rule == TypeRule::Select && k == 0  ? boolean
                   : row.rule == TypeRule::Count && k == 1 ? some_type(own["type"], true)
                                                           : open;
    // Many rules of the folder and the simplifier wait for two equal operands.
    bool repeats = k > 0 && operands.back().dtype() == wanted && own["repeats"].one_in(16);
    Value operand = repeats ? operands.back()
                    : k > 0 && own["plain"].one_in(10)
                        ? plain_constant(own["constant"], wanted)
                        : expression(own["value"], wanted, depth - 1);
    operands.push_back(tame(own["tame"], row.op, k, type, without_payload(row.op, k, operand)));
  }
  if (row.arity > 1 && dice["twin"].one_in(row.arity > 2 ? 3 : 12))
    twin(dice["other"], row.op, type, operands);
  return apply(row.op, type, operands, dice["spelling"].one_in(2));
}

Value Generator::apply(Op op, DType result, Values operands, bool second_spelling) {
  if (unfolded_)
    for (Value &operand : operands) operand = b_.var("hidden", operand.dtype(), operand);
  return spell(op, result, operands, second_spelling);
}

Value Generator::adapt(const Value &value, DType type) {
  if (value.dtype() == type) return value;
  // Nearly any number would cast to true.
  if (type == boolean) return is_float(value.dtype()) ? value < 1 : (value & 1) == 1;
  return apply(Op::Cast, type, {value});
}

/// Offers the value to later expressions, which makes a DAG.
Value Generator::remember(Dice dice, const Value &value) {
  values_.push_back({dice.bits(), value});
  return value;
}

} // namespace heddle::fuzz
