#include "Transforms/Scalar/Simplify/Pattern.h"

#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "Support/Fail.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace heddle::ir {
namespace {

using Kind = Pattern::Kind;

bool holds(Op comparison, DType type, Bits a, Bits b) {
  return evaluate(comparison, {boolean, type, type}, a, b) != 0;
}

/// The first float from +0 to infinity whose root passes `test`, or else the encoding after
/// infinity's, which is a NaN.
template <class Test> Bits first_square(DType type, const Test &test) {
  Bits low = 0, high = highest_bits(type) + 1;
  while (low < high) {
    Bits middle = low + (high - low) / 2;
    if (test(evaluate(Op::Sqrt, {type, type, type}, middle)))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

Bits nan_bits(DType type) {
  return float_constant(type, std::numeric_limits<double>::quiet_NaN()).bits();
}

/// The least float from +0 on whose root is at least `c`; NaN if there is none.
Bits least_square(DType type, Bits c) {
  Bits first = first_square(type, [&](Bits root) { return holds(Op::Le, type, c, root); });
  return first > highest_bits(type) ? nan_bits(type) : first;
}

/// The greatest float whose root is at most `c`; NaN if there is none.
Bits greatest_square(DType type, Bits c) {
  Bits past = first_square(type, [&](Bits root) { return !holds(Op::Le, type, root, c); });
  return past == 0 ? nan_bits(type) : past - 1;
}

/// Takes one pattern off the front of `text`.
Pattern read(std::string_view &text) {
  text.remove_prefix(text.find_first_not_of("(, "));
  std::string_view word = text.substr(0, text.find_first_of("(,)"));
  text.remove_prefix(word.size());
  Pattern pattern;
  if (text.starts_with('(')) {
    while (!text.starts_with(')')) pattern.operands.push_back(read(text));
    text.remove_prefix(1);
  }

  if (word == "true" || word == "false") {
    pattern.number = word == "true";
  } else if (word.size() == 1 && Pattern::wildcards.find(word) != std::string_view::npos) {
    pattern.kind = Kind::Wildcard;
    pattern.letter = word[0];
  } else if (word == "least_square" || word == "greatest_square") {
    pattern.kind = Kind::Function;
    pattern.function = word == "least_square" ? least_square : greatest_square;
  } else if (std::optional<Op> op = op_named(word)) {
    pattern.kind = Kind::Operation;
    pattern.op = *op;
  } else {
    pattern.kind = Kind::Number;
    const char *begin = &word.front(), *end = begin + word.size();
    if (std::from_chars(begin, end, pattern.number).ptr != end)
      internal_error("a rule holds the unknown word ", quote(word));
  }
  return pattern;
}

/// True if `e` is never below 0. It may be -0 or NaN.
bool never_negative(const Expr &e, int reach = 6) {
  if (auto value = constant_bits(e)) return !holds(Op::Lt, e.dtype(), *value, 0);
  if (!is_operation(e) || reach == 0) return false;
  auto operand = [&](int index) { return never_negative(e[index], reach - 1); };
  auto product = [&] { return e[0] == e[1] || (operand(0) && operand(1)); };
  switch (e.op()) {
  case Op::Abs:
  case Op::Sqrt: return true;
  case Op::Broadcast: return operand(0);
  case Op::Add: return operand(0) && operand(1);
  case Op::Mul: return product();
  case Op::Fma: return product() && operand(2);
  default: return false;
  }
}

Bits number_bits(DType type, double number) {
  return is_float(type) ? cast_bits(type, f64, to_bits(number)) : wrap(type, int64_t(number));
}

/// What the wildcards and T stand for.
class Match {
public:
  explicit Match(TypeSet types) : types_(types) {}

  bool bind(const Pattern &pattern, const Expr &e) {
    switch (pattern.kind) {
    case Kind::Wildcard: return bind_wildcard(pattern, e);
    case Kind::Truth: return e.dtype() == boolean && constant_bits(e) == Bits(pattern.number);
    case Kind::Number: {
      std::optional<Bits> value = constant_bits(e);
      return value && *value == number_bits(e.dtype(), pattern.number) && bind_type(e);
    }
    case Kind::Operation: return e.is(pattern.op) && bind_operation(pattern, e);
    case Kind::Function: break;
    }
    return false;
  }

  Expr instantiate(const Pattern &pattern) const {
    DType type = type_.value_or(boolean);
    Exprs operands;
    for (const Pattern &operand : pattern.operands) operands.push_back(instantiate(operand));
    switch (pattern.kind) {
    case Kind::Wildcard: return *values_[slot(pattern)];
    case Kind::Truth: return bool_constant(pattern.number != 0);
    case Kind::Number: return make_constant(type, number_bits(type, pattern.number));
    case Kind::Function:
      return make_constant(type, pattern.function(type, *constant_bits(operands[0])));
    case Kind::Operation: break;
    }
    return pattern.op == Op::Cast ? cast(type, operands[0]) : fold(pattern.op, std::move(operands));
  }

private:
  static size_t slot(const Pattern &wildcard) { return Pattern::wildcards.find(wildcard.letter); }

  bool bind_type(const Expr &e) {
    if (!type_) type_ = e.dtype();
    return type_ == e.dtype() && contains(types_, e.dtype());
  }

  bool bind_wildcard(const Pattern &pattern, const Expr &e) {
    const Expr *&value = values_[slot(pattern)];
    if (value) return *value == e;
    value = &e;
    if (pattern.is_boolean_wildcard()) return e.dtype() == boolean;
    if (pattern.is_constant_wildcard() && !constant_bits(e)) return false;
    return bind_type(e) && (pattern.letter != 'n' || never_negative(e));
  }

  bool bind_operation(const Pattern &pattern, const Expr &e) {
    if (e.is(Op::Cast) && !bind_type(e)) return false;
    auto bind_operands = [&](size_t swap) {
      for (size_t i = 0; i < pattern.operands.size(); ++i)
        if (!bind(pattern.operands[i], e[i < 2 ? i ^ swap : i])) return false;
      return true;
    };
    Match before = *this;
    if (bind_operands(0)) return true;
    *this = before;
    return is_commutative(e.op()) && bind_operands(1);
  }

  TypeSet types_;
  std::optional<DType> type_;
  std::array<const Expr *, Pattern::wildcards.size()> values_{};
};

struct ParsedRule {
  TypeSet types;
  bool is_exact;
  Pattern before, after, when;
};

const std::vector<ParsedRule> &rules_for(Op root) {
  static const auto by_root = [] {
    std::vector<std::vector<ParsedRule>> table(all_ops().size());
    for (bool is_exact : {true, false})
      for (const Rule &rule : is_exact ? exact_rules() : fast_math_rules()) {
        ParsedRule parsed = {rule.types, is_exact, Pattern::parse(rule.before),
                             Pattern::parse(rule.after), Pattern::parse(rule.when)};
        table[size_t(parsed.before.op)].push_back(std::move(parsed));
      }
    return table;
  }();
  return by_root[size_t(root)];
}

} // namespace

Pattern Pattern::parse(std::string_view text) { return text.empty() ? Pattern() : read(text); }

bool is_commutative(Op op) {
  using enum Op;
  constexpr Op ops[] = {Add, Mul, Min, Max, MulHi, SaturatingAdd, And,
                        Or,  Xor, Eq,  Ne,  Fma,   FMin,          FMax};
  return std::ranges::count(ops, op) != 0;
}

Expr apply_rules(const Expr &operation, bool fast_math) {
  for (const ParsedRule &rule : rules_for(operation.op())) {
    // The guards of the inexact rules assume the range and the digits of an f32.
    if (!rule.is_exact && (!fast_math || is_short_float(operation.dtype()))) break;
    Match match(rule.types);
    if (match.bind(rule.before, operation) && constant_int(match.instantiate(rule.when)) == 1)
      return broadcast(match.instantiate(rule.after), operation.lanes());
  }
  return operation;
}

} // namespace heddle::ir
