#include "Transforms/Scalar/Simplify/Algebra.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Transforms/Scalar/Simplify/Bounds.h"
#include "Transforms/Scalar/Simplify/Pattern.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// How deeply one rewrite may trigger others. It bounds the stack, whatever the rules do.
constexpr int max_open_rewrites = 24;

size_t mix(size_t value) {
  value *= 0x9E3779B97F4A7C15;
  return value ^ (value >> 32);
}

/// Regrouping a sum for its own sake would lose the parts that it shares with others.
Expr collect_terms(const Expr &e) {
  if (!is_linear_step(e)) return e;
  Linear form = Linear::of(e);
  bool is_complete = std::ranges::none_of(form.terms, is_linear_step, &Linear::Term::atom);
  return is_complete && form.cost_to_build() < form.cost ? form.build() : e;
}

/// A cast of a ramp that does not wrap is a ramp.
Expr widen_ramp(const Expr &index, Ranges &ranges) {
  if (!index.is(Op::Cast) || !index[0].is(Op::Ramp)) return index;
  const Expr &base = index[0][0], &stride = index[0][1];
  Range first = ranges.of(base), by = ranges.of(stride);
  WideInt last = index.lanes() - 1;
  if (!Range{first.low + by.low * last, first.high + by.high * last}.fits(base.dtype()))
    return index;
  return ramp(cast(i64, base), cast(i64, stride), index.lanes());
}

} // namespace

size_t Algebra::Hash::operator()(const Expr &e) const {
  std::hash<Expr> identity;
  if (is_variable(e)) return identity(e);
  size_t hash = mix(e.bits() + mix(size_t(e.op()) << 16 | size_t(e.dtype()) << 8 | e.lanes()));
  // A sum, so that the order of the operands does not matter.
  for (const Expr &operand : e.operands()) hash += mix(identity(operand));
  return hash;
}

bool Algebra::Alike::operator()(const Expr &a, const Expr &b) const {
  if (a == b) return true;
  if (a.kind() != b.kind() || a.type() != b.type() || is_variable(a)) return false;
  if (is_constant(a)) return a.bits() == b.bits();
  if (a.op() != b.op()) return false;
  if (a.operands() == b.operands()) return true;
  return is_commutative(a.op()) && a[0] == b[1] && a[1] == b[0] && (!a.is(Op::Fma) || a[2] == b[2]);
}

Algebra::Algebra(const Interface &interface, bool fast_math)
    : ranges_(interface), fast_math_(fast_math) {
  for (const Size &size : interface.sizes) simplify(size.variable);
  for (const Parameter &parameter : interface.parameters)
    if (parameter.variable) simplify(parameter.variable);
}

void Algebra::declare(const Stmt &stmt) {
  ranges_.declare(stmt);
  for_each_binding(stmt, [&](const Expr &variable) { simplify(variable); });
}

Expr Algebra::simplify(const Expr &e) { return value_of(e).simplest; }

const Algebra::Value &Algebra::value_of(const Expr &e) {
  if (auto found = values_.find(e); found != values_.end()) return found->second;
  Exprs operands;
  operands.reserve(e.operands().size());
  for (const Expr &operand : e.operands()) operands.push_back(simplify(operand));
  if (is_operation(e) && is_commutative(e.op()) && constant_bits(operands[0]) &&
      !constant_bits(operands[1]))
    std::swap(operands[0], operands[1]);
  Expr node = e;
  if (operands != e.operands()) {
    node = make_operation(e.op(), e.type(), std::move(operands));
    if (auto found = values_.find(node); found != values_.end()) return found->second;
  }

  Expr next = is_operation(node) ? step(node) : node;
  if (next == node) return values_.emplace(node, new_value(node)).first->second;
  ++open_rewrites_;
  Value value = value_of(next);
  --open_rewrites_;
  return values_.emplace(node, std::move(value)).first->second;
}

Algebra::Value Algebra::new_value(const Expr &e) {
  Value value = {e, count_, is_variable(e) ? count_ : 0};
  ++count_;
  for (const Expr &operand : e.operands())
    value.last_variable = std::max(value.last_variable, values_.at(operand).last_variable);
  return value;
}

Expr Algebra::step(const Expr &e) {
  if (Expr folded = refold(e, e.operands()); !Alike()(folded, e)) return folded;
  if (open_rewrites_ >= max_open_rewrites) return e;
  if (Expr settled = settle_by_ranges(e, ranges_); settled != e) return settled;
  if (Expr shorter = collect_terms(e); shorter != e) return shorter;
  return apply_rules(e, fast_math_);
}

Expr Algebra::normalize_index(const Expr &simplified) {
  Expr index = simplify(widen_ramp(simplified, ranges_));
  if (index.is(Op::Ramp) || index.is(Op::Broadcast)) {
    Exprs parts;
    for (const Expr &part : index.operands()) parts.push_back(normalize_index(part));
    return simplify(refold(index, std::move(parts)));
  }
  if (!is_linear_step(index)) return index;
  Linear form = Linear::of(index);
  std::ranges::sort(form.terms, {}, [&](const Linear::Term &term) {
    const Value &value = values_.at(term.atom);
    return std::pair(value.last_variable, value.number);
  });
  return simplify(form.build());
}

} // namespace heddle::ir
