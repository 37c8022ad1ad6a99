// Rewrites wait for shapes such as `min(x, max(x, y))` and `select(x < 0, -x, x)`, which free
// choices would hardly ever make.
#include "Generator/Generator.h"

#include "Transforms/Simplify/Pattern.h"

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
  for (int k = 0; !contains(rule.types, type); ++k)
    type = all_dtypes[(dice["type"].below(all_dtypes.size()) + 4 * k) % all_dtypes.size()];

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

} // namespace heddle::fuzz
