// Rewrites wait for shapes such as `min(x, max(x, y))` and `select(x < 0, -x, x)`, which free
// choices would hardly ever make.
#include "Generator/Generator.h"

#include "Transforms/Scalar/Simplify/Pattern.h"

#include <map>

namespace heddle::fuzz {

using ir::Op;
using ir::Pattern;
using ir::TypeRule;

/// A few leaves of one type, and a few ops on it.
struct Generator::Theme {
  Values leaves;
  std::vector<Op> ops;
};

/// An expression that uses the same few leaves and ops again and again.
Value Generator::tangle(Dice dice, DType type) {
  DType own = type == boolean ? some_type(dice["type"]) : type;
  Theme theme;
  for (int k = 0; k < 2; ++k) {
    theme.leaves.push_back(leaf(dice["leaf"][k], own));
    theme.leaves.push_back(plain_constant(dice["constant"][k], own));
    if (Op op = some_op(dice["op"][k], own); !ir::info(op).names_its_type())
      theme.ops.push_back(op);
  }
  theme.ops.push_back(dice["third"].pick({Op::Select, Op::Select, Op::Min, Op::Max}));
  return variation(dice["root"], theme, type, 3);
}

Value Generator::variation(Dice dice, const Theme &theme, DType type, int depth) {
  DType own = theme.leaves[0].dtype();
  if (type == own && (depth <= 0 || (depth < 3 && dice["form"].below(5) < 4 - depth)))
    return theme.leaves[dice["leaf"].pick({0, 0, 0, 2, 2, 1, 1, 3})];

  Op op = type == own ? dice["op"].pick(theme.ops)
                      : dice["op"].pick({Op::Lt, Op::Le, Op::Eq, Op::Ne, Op::Lt, Op::Not});
  Values operands;
  for (int k = 0; k < ir::info(op).arity; ++k) {
    bool is_condition = op == Op::Select ? k == 0 : op == Op::Not && type == boolean;
    bool is_count = k == 1 && ir::info(op).rule == TypeRule::Count && is_float(own);
    Value operand = is_count ? small_constant(dice[k], i32)
                             : variation(dice[k], theme, is_condition ? boolean : own, depth - 1);
    operands.push_back(without_payload(op, k, operand));
  }
  return apply(op, type, operands);
}

/// What one of the simplifier's rules looks for. It works on `wanted` if the rule can, and gives
/// whatever type that leads to.
Value Generator::rule_instance(Dice dice, DType wanted) {
  const ir::Rule &rule = dice["rule"].pick(ir::exact_rules());
  DType type = wanted;
  // Steps of 4 alone would miss some types if their count is even, so each round starts one on.
  constexpr size_t count = all_dtypes.size();
  for (size_t k = 0; !contains(rule.types, type); ++k)
    type = all_dtypes[(dice["type"].below(count) + 4 * k + k / count) % count];

  std::map<char, Value> wildcards;
  auto stand_in = [&](const Pattern &wildcard) {
    Dice own = dice[wildcard.letter];
    if (wildcard.is_constant_wildcard()) return plain_constant(own, type);
    if (wildcard.is_boolean_wildcard()) return expression(own, boolean, 1);
    Value value = expression(own, type, 0);
    return wildcard.letter == 'n' ? abs(value) : value;
  };
  std::function<Value(const Pattern &)> make = [&](const Pattern &pattern) -> Value {
    if (pattern.kind == Pattern::Kind::Truth) return constant(boolean, pattern.number != 0);
    if (pattern.kind == Pattern::Kind::Number)
      return is_float(type) ? constant(type, pattern.number) : cast(type, int64_t(pattern.number));
    if (pattern.kind == Pattern::Kind::Wildcard) {
      if (!wildcards.contains(pattern.letter)) wildcards.emplace(pattern.letter, stand_in(pattern));
      return wildcards.at(pattern.letter);
    }
    Values operands;
    for (const Pattern &operand : pattern.operands)
      operands.push_back(without_payload(pattern.op, operands.size(), make(operand)));
    return apply(pattern.op, type, operands);
  };
  return make(Pattern::parse(rule.before));
}

Value Generator::comparison(Dice dice, const Value &x, const Value &y) {
  Op op = dice["op"].pick({Op::Lt, Op::Lt, Op::Le, Op::Le, Op::Eq, Op::Ne});
  return dice["swap"].one_in(2) ? apply(op, boolean, {y, x}) : apply(op, boolean, {x, y});
}

/// A branch whose arms can be simplified by what it tested, or nearly can.
Value Generator::retest(Dice dice, DType type) {
  coverage_.count(Feature::Retest);
  DType own = is_integer(type) ? type : some_type(dice["type"], true);
  Value x = arithmetic(dice["left"], own, dice["depth"].pick({0, 1}));
  x = x - small_constant(dice["less"], own);
  Value y = dice["variable"].one_in(3) ? arithmetic(dice["right"], own, 0) : constant(own, 0);
  Value p = comparison(dice["first"], x, y);
  Value q = expression(dice["second"], boolean, 1);
  auto arm = [&](Dice arm_dice) {
    return [&, arm_dice]() -> Value {
      if (arm_dice["divides"].one_in(2)) {
        Op op = arm_dice["op"].pick({Op::Div, Op::Rem, Op::Shr, Op::FloorDiv, Op::FloorMod});
        return adapt(apply(op, own, {x, constant(own, arm_dice["by"].pick({2, 4, 3}))}), type);
      }
      Value again = arm_dice["which"].pick({p, q, comparison(arm_dice["other"], x, y)});
      return adapt(select(again, x, ~x), type);
    };
  };
  // The shrinker may keep either arm alone.
  if (uint64_t alone = dice["alone"].bits(); alone < 2) return arm(dice[alone ? "else" : "body"])();
  Value test = dice["test"].pick({p, p, all(p, q), any(p, q)});
  return b_.if_then_else(test, arm(dice["body"]), arm(dice["else"]));
}

/// Neighbouring iterations test neighbouring bits of a word, as those of a bitmap.
Value Generator::bit_test(Dice dice) {
  coverage_.count(Feature::BitTest);
  DType type = dice["type"].pick({u64, u64, i64, u32, i32, u16, u8});
  Value index = counters_.back().position + dice["from"].pick({0, 0, 0, 64, 8, 1, -16});
  Value group = cast(type, index >> dice["shift"].pick({6, 6, 5, 3}));
  Value word = (group + small_constant(dice["word"], type)) *
               constant_of(type, wrap(type, 0x9E3779B97F4A7C15));
  Value place = cast(type, index & (dice["mask"].pick({bits(type), bits(type), 64, 32, 128}) - 1));
  Value bit = dice["form"].one_in(2) ? word >> place & 1 : word & constant(type, 1) << place;
  return dice["clear"].one_in(2) ? bit == 0 : bit != 0;
}

/// Also computes an operation that differs in little, and so might get the same value number.
void Generator::twin(Dice dice, Op op, DType result, Values operands) {
  bool swaps = operands[0].dtype() == operands[1].dtype() && dice["swaps"].below(4) != 0;
  if (swaps) std::swap(operands[0], operands[1]);
  if (!swaps || dice["replaces"].one_in(2))
    operands.back() = leaf(dice["leaf"], operands.back().dtype());
  for (size_t k = 0; k < operands.size(); ++k) operands[k] = without_payload(op, k, operands[k]);
  results_.push_back({dice.bits(), apply(op, result, operands)});
}

} // namespace heddle::fuzz
