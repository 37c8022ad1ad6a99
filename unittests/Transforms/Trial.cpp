#include "Transforms/Trial.h"

#include "EdgeValues.h"
#include "IR/Fold.h"
#include "IR/Text/Print.h"
#include "Support/Text.h"

namespace heddle::ir {
namespace {

using Kind = Pattern::Kind;

bool holds_wildcard(const Pattern &pattern, char letter) {
  for (const Pattern &operand : pattern.operands)
    if (holds_wildcard(operand, letter)) return true;
  return pattern.letter == letter;
}

bool is_constant_pattern(const Pattern &pattern) {
  if (pattern.kind == Kind::Wildcard) return pattern.is_constant_wildcard();
  return std::ranges::all_of(pattern.operands, is_constant_pattern);
}

} // namespace

Trial::Trial(const Rule &rule, DType type)
    : before_(Pattern::parse(rule.before)), after_(Pattern::parse(rule.after)),
      when_(Pattern::parse(rule.when)), type_(type) {
  collect(before_);
}

std::string Trial::counterexample(const Values &domain, Agree agree) {
  return for_all(domain, 0, [&] {
    if (!scalar(when_)) return true;
    ++cases;
    return agree(type_of(before_), scalar(before_), scalar(after_));
  });
}

/// There may be 2^24 cases, so the last wildcard takes all its values at once, through tables.
std::string Trial::counterexample_of_bytes() {
  Values all;
  for (Bits byte = 0; byte < 256; ++byte) all.push_back(wrap(type_, byte));
  if (wildcards_.size() < 3) return counterexample(all, same_value);
  Pattern last = wildcards_.back();
  wildcards_.pop_back();
  std::string found = for_all(all, 0, [&] {
    Column guard = column(when_, last), before = column(before_, last),
           after = column(after_, last);
    cases += guard != Column();
    if (before == after) return true;
    for (int i = 0; i < 256; ++i)
      if (guard[i] && before[i] != after[i]) return false;
    return true;
  });
  wildcards_.push_back(last);
  return found;
}

std::string Trial::misfire(const Values &domain, int lanes, bool fast_math) {
  std::string report;
  for_all(domain, 0, [&] {
    if (!scalar(when_)) return true;
    ++cases;
    Leaves leaves;
    for (const Pattern &wildcard : wildcards_) {
      Expr leaf = wildcard.is_constant_wildcard()
                      ? broadcast(make_constant(type_, scalar(wildcard)), lanes)
                      : make_variable({wildcard.letter}, {type_of(wildcard), lanes});
      leaves[wildcard.letter] = wildcard.letter == 'n' ? fold(Op::Abs, {leaf}) : leaf;
    }
    Expr before = build(before_, leaves, lanes), got = apply_rules(before, fast_math);
    std::string expected = to_string(build(after_, leaves, lanes));
    bool is_right = got.type() == before.type() && to_string(got) == expected;
    report = is_right ? "" : concat(before, " gives ", got, ", not ", expected);
    return !is_right;
  });
  return report;
}

void Trial::collect(const Pattern &pattern) {
  if (pattern.letter && std::ranges::count(wildcards_, pattern.letter, &Pattern::letter) == 0)
    wildcards_.push_back(pattern);
  for (const Pattern &operand : pattern.operands) collect(operand);
}

DType Trial::type_of(const Pattern &pattern) const {
  if (pattern.kind == Kind::Truth || pattern.is_boolean_wildcard()) return boolean;
  if (pattern.kind != Kind::Operation || pattern.op == Op::Cast) return type_;
  return info(pattern.op).rule == TypeRule::Test ? boolean : type_of(pattern.operands.back());
}

OpTypes Trial::types_in(const Pattern &operation) const {
  return {type_of(operation), type_of(operation.operands[0]), type_of(operation.operands.back())};
}

std::string Trial::for_all(const Values &domain, size_t index, const std::function<bool()> &holds) {
  static const Values truths = {0, 1};
  if (index == wildcards_.size()) return holds() ? "" : ".";
  const Pattern &wildcard = wildcards_[index];
  for (Bits value : wildcard.is_boolean_wildcard() ? truths : domain) {
    if (wildcard.letter == 'n' && real_value(type_, value) < 0) continue;
    values_[uint8_t(wildcard.letter)] = value;
    if (std::string rest = for_all(domain, index + 1, holds); !rest.empty())
      return concat(' ', wildcard.letter, " = ", number_text(type_of(wildcard), value), rest);
  }
  return "";
}

Bits Trial::scalar(const Pattern &pattern) const {
  Bits in[3] = {};
  for (size_t i = 0; i < pattern.operands.size(); ++i) in[i] = scalar(pattern.operands[i]);
  switch (pattern.kind) {
  case Kind::Wildcard: return values_[uint8_t(pattern.letter)];
  case Kind::Function: return pattern.function(type_, in[0]);
  case Kind::Operation: return evaluate(pattern.op, types_in(pattern), in[0], in[1], in[2]);
  case Kind::Truth: return Bits(pattern.number);
  case Kind::Number: break;
  }
  return is_float(type_) ? cast_bits(type_, f64, to_bits(pattern.number))
                         : wrap(type_, int64_t(pattern.number));
}

Trial::Column Trial::column(const Pattern &pattern, const Pattern &last) {
  Column out;
  if (!holds_wildcard(pattern, last.letter)) {
    out.fill(uint8_t(scalar(pattern)));
  } else if (pattern.kind == Kind::Wildcard) {
    int mask = last.is_boolean_wildcard() ? 1 : 255;
    for (int i = 0; i < 256; ++i) out[i] = i & mask;
  } else {
    Column in[3] = {};
    for (size_t i = 0; i < pattern.operands.size(); ++i) in[i] = column(pattern.operands[i], last);
    if (pattern.op == Op::Select) {
      for (int i = 0; i < 256; ++i) out[i] = in[0][i] ? in[1][i] : in[2][i];
    } else {
      const std::vector<uint8_t> &table = table_of(pattern);
      for (int i = 0; i < 256; ++i) out[i] = table[in[0][i] << 8 | in[1][i]];
    }
  }
  return out;
}

const std::vector<uint8_t> &Trial::table_of(const Pattern &operation) {
  std::vector<uint8_t> &table = tables_[&operation];
  if (!table.empty()) return table;
  OpTypes types = types_in(operation);
  for (Bits i = 0; i < 1 << 16; ++i)
    table.push_back(
        evaluate(operation.op, types, wrap(types.first, i >> 8), wrap(types.last, i & 255)));
  return table;
}

Expr Trial::build(const Pattern &pattern, const Leaves &leaves, int lanes) const {
  if (pattern.kind == Kind::Wildcard) return leaves.at(pattern.letter);
  if (is_constant_pattern(pattern))
    return broadcast(make_constant(type_of(pattern), scalar(pattern)), lanes);
  Exprs operands;
  for (const Pattern &operand : pattern.operands) operands.push_back(build(operand, leaves, lanes));
  return make_operation(pattern.op, {type_of(pattern), lanes}, std::move(operands));
}

} // namespace heddle::ir
