#include "Analysis/Presburger/Problem.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr size_t max_definitions = 48;
constexpr size_t max_lemmas = 8;

} // namespace

Affine Problem::copy(const Affine &form, int instance) {
  Affine result = form;
  for (Affine::Term &term : result.terms) {
    int owner = instance != 0 && is_shared_(term.unknown) ? 0 : instance;
    auto [entry, is_new] = numbers_.try_emplace({term.unknown, owner}, copies_.size());
    if (is_new) copies_.push_back(entry->first);
    term.unknown = entry->second;
  }
  std::ranges::sort(result.terms);
  return result;
}

void Problem::add(const Constraint &constraint) {
  constraints_.push_back(Disjunction{Conjunction{constraint}});
}

void Problem::add(const Formula &formula, int instance) {
  for (const Disjunction &choice : formula)
    for (Conjunction &option : constraints_.emplace_back(choice))
      for (Constraint &constraint : option) constraint.form = copy(constraint.form, instance);
}

void Problem::add_definitions() {
  // A definition may mention more unknowns, so the list grows.
  for (size_t i = 0; i < copies_.size() && i < max_definitions; ++i) {
    auto [number, instance] = copies_[i];
    const Unknown &unknown = model_[number];
    Affine value = Affine::of(int(i));
    if (unknown.range) {
      add(at_most(unknown.range->low, value));
      add(at_most(value, unknown.range->high));
    }
    add(unknown.definition, instance);
    if (!unknown.op) continue;
    const auto &[a, b] = unknown.operands;
    nonlinear_.push_back({number, *unknown.op, value, {copy(a, instance), copy(b, instance)}});
  }
}

Formula Problem::finish(Formula first) const {
  for (size_t i = 0; i < nonlinear_.size(); ++i)
    for (size_t j = 0; j < i && first.size() < max_lemmas; ++j)
      add_lemmas(nonlinear_[j], nonlinear_[i], first);
  first.insert(first.end(), constraints_.begin(), constraints_.end());
  return first;
}

/// Adds the linear consequences of `x = u op a` and `y = u op b`: a product is monotonic in one
/// factor, and an xor is one-to-one in one operand.
void Problem::add_lemmas(const Nonlinear &first, const Nonlinear &second, Formula &formula) {
  if (first.op != second.op) return;
  size_t lemmas = formula.size();
  for (int i : {0, 1})
    for (int j : {0, 1}) {
      const Affine &u = first.operands[i], &a = first.operands[1 - i], &b = second.operands[1 - j];
      const Affine &x = first.result, &y = second.result;
      if (u != second.operands[j]) continue;
      if (first.op == Op::Mul) {
        formula.push_back({{equal(a, b), equal(x, y)},
                           {less(a, b), at_most(x + u, y)},
                           {less(b, a), at_most(y + u, x)},
                           {less(u, 0)}});
        continue;
      }
      auto together = [&](const Affine &p, const Affine &q, const Affine &r, const Affine &s) {
        formula.push_back({{equal(p, q), equal(r, s)}, {less(p, q)}, {less(q, p)}});
      };
      together(x, y, a, b);
      together(x, b, y, a);
      together(y, a, x, b);
    }
  if (first.op != Op::Xor || first.unknown != second.unknown || formula.size() > lemmas) return;
  // A swizzle: for the results to be equal, both operands must be, or neither.
  const auto &[u, a] = first.operands;
  const auto &[v, b] = second.operands;
  Disjunction &lemma = formula.emplace_back(unequal(first.result, second.result));
  lemma.push_back({equal(u, v), equal(a, b)});
  for (const Conjunction &one : unequal(u, v))
    for (const Conjunction &other : unequal(a, b)) lemma.push_back({one[0], other[0]});
}

} // namespace heddle::ir
