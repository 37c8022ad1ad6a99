#include "Builder/Races/Terms.h"

#include "Analysis/Ranges.h"
#include "IR/OpTable.h"

namespace heddle::races {
namespace {

using namespace ir;

bool has_linear_forms(DType type) { return type == i32 || type == i64; }

/// True if an integer wraps. Indices that collide only for that reason, such as `cast(u8, i)`, do
/// so in calls that are larger than the author means to make.
bool wraps(Op op, OpTypes types, Bits first, Bits second) {
  if (!is_integer(types.result) || !is_integer(types.first)) return false;
  auto whole = [&](Bits x) { return is_signed(types.first) ? WideInt(int64_t(x)) : WideInt(x); };
  WideInt exact = whole(first), limit = WideInt(1) << 64;
  auto times = [&](WideInt factor) {
    WideInt most = factor == 0 ? limit : limit / (factor < 0 ? -factor : factor);
    return exact > most || exact < -most ? limit : exact * factor;
  };
  switch (op) {
  case Op::Add: exact += whole(second); break;
  case Op::Sub: exact -= whole(second); break;
  case Op::Mul: exact = times(whole(second)); break;
  case Op::Shl: exact = times(WideInt(1) << std::min<Bits>(second, 64)); break;
  case Op::Cast: break;
  default: return false;
  }
  return !Range{exact, exact}.fits(types.result);
}

} // namespace

Uses &Uses::operator|=(const Uses &other) {
  counters |= other.counters;
  sizes |= other.sizes;
  scalars |= other.scalars;
  inputs |= other.inputs;
  unknowns |= other.unknowns;
  return *this;
}

Uses Term::uses() const { return base ? base->uses : Uses(); }

std::optional<int64_t> Term::minus(const Term &other) const {
  if (base != other.base) return std::nullopt;
  return int64_t(offset - other.offset);
}

std::vector<Term> summands(const Term &term) {
  if (term.is_constant()) return {};
  if (term.base->kind == Node::Kind::Sum) return term.base->operands;
  return {{term.base, 1}};
}

Term Terms::apply(Op op, OpTypes types, std::span<const Term> operands) {
  Uses uses;
  if (std::ranges::all_of(operands, &Term::is_constant)) {
    Bits values[3] = {};
    std::ranges::transform(operands, values, &Term::offset);
    if (info(op).is_exact() && !wraps(op, types, values[0], values[1]))
      return Term::constant(evaluate(op, types, values[0], values[1], values[2]));
    uses.unknowns = true;
  } else if (std::optional<Term> simpler = simplify(op, types, operands)) {
    return *simpler;
  }
  return {intern(nullptr,
                 {Node::Kind::Operation, uses, {operands.begin(), operands.end()}, op, types})};
}

std::optional<Term> Terms::simplify(Op op, OpTypes types, std::span<const Term> operands) {
  const Term &a = operands.front(), &b = operands.back();
  if (op == Op::Likely) return a;
  if (op == Op::Select && a.is_constant()) return operands[a.is(0) ? 2 : 1];
  if (op == Op::Select && operands[1] == b) return b;
  if (types.result == boolean && (op == Op::And || op == Op::Or)) {
    Bits decisive = op == Op::Or;
    if (a.is_constant()) return a.is(decisive) ? a : b;
    if (b.is_constant()) return b.is(decisive) ? b : a;
  }
  if (!has_linear_forms(types.first)) return std::nullopt;
  switch (op) {
  case Op::Add: return add_multiple(a, 1, b);
  case Op::Sub: return add_multiple(a, -1, b);
  case Op::Neg: return add_multiple({}, -1, a);
  case Op::Mul:
    if (a.is_constant()) return add_multiple({}, a.offset, b);
    if (b.is_constant()) return add_multiple({}, b.offset, a);
    break;
  case Op::Shl:
    if (b.is_constant() && b.offset < 31) return add_multiple({}, Bits(1) << b.offset, a);
    break;
  case Op::Cast:
    if (has_linear_forms(types.result)) return a;
    break;
  case Op::Eq:
  case Op::Ne:
  case Op::Lt:
  case Op::Le:
    if (std::optional<int64_t> difference = a.minus(b))
      return Term::constant(evaluate(op, {boolean, i64, i64}, *difference, 0));
    break;
  default: break;
  }
  return std::nullopt;
}

Term Terms::add_multiple(const Term &a, Bits factor, const Term &b) {
  constexpr size_t max_summands = 16; // Keeps a long sum from taking quadratic time.
  Bits offset = a.offset + factor * b.offset;
  if (b.is_constant()) return {a.base, offset};
  if (a.is_constant() && factor == 1) return {b.base, offset};

  std::vector<Term> sum = summands(a);
  for (const auto &[node, coefficient] : summands(b)) {
    auto place = std::ranges::find_if(sum, [&](const Term &t) { return t.base->id >= node->id; });
    if (place == sum.end() || place->base != node) place = sum.insert(place, {node, 0});
    place->offset += factor * coefficient;
  }
  std::erase_if(sum, [](const Term &summand) { return summand.offset == 0; });
  if (sum.empty()) return Term::constant(offset);
  if (sum.size() == 1 && sum[0].offset == 1) return {sum[0].base, offset};
  bool is_long = sum.size() > max_summands;
  const Node *base = intern(nullptr, {Node::Kind::Sum, {}, std::move(sum)});
  if (is_long)
    base = intern(nullptr, {Node::Kind::Operation, {}, {{base}}, Op::Cast, {i64, i64, i64}});
  return {base, offset};
}

Term Terms::symbol(const void *name, std::vector<Term> arguments, DType type, Uses uses,
                   std::optional<std::pair<int64_t, int64_t>> range) {
  return {intern(name,
                 {Node::Kind::Symbol, uses, std::move(arguments), {}, {type, type, type}, range})};
}

Term Terms::fresh(DType type) {
  return symbol(this, {Term::constant(nodes_.size())}, type,
                {.counters = ~uint64_t(0), .unknowns = true});
}

const Node *Terms::intern(const void *name, Node node) {
  std::vector<uint64_t> key = {
      reinterpret_cast<uintptr_t>(name), uint64_t(node.kind),        uint64_t(node.op),
      uint64_t(node.types.result),       uint64_t(node.types.first), uint64_t(node.types.last)};
  for (const Term &operand : node.operands) {
    key.insert(key.end(), {reinterpret_cast<uintptr_t>(operand.base), operand.offset});
    node.uses |= operand.uses();
  }
  auto [entry, is_new] = interned_.try_emplace(std::move(key));
  node.id = nodes_.size();
  if (is_new) entry->second = &nodes_.emplace_back(std::move(node));
  return entry->second;
}

} // namespace heddle::races
