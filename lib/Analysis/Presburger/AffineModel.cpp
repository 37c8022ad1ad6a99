// Variables and conditions. AffineOperations.cpp has the operations.
#include "Analysis/Presburger/AffineModel.h"

#include "IR/Make.h"

namespace heddle::ir {
namespace {

/// The formula for `a` or `b`. If that would be long, it is the empty one, which always holds.
Formula either(const Formula &a, const Formula &b) {
  Formula formula;
  if (a.size() * b.size() > 4) return formula;
  for (const Disjunction &first : a)
    for (const Disjunction &second : b) {
      Disjunction &both = formula.emplace_back(first);
      both.insert(both.end(), second.begin(), second.end());
    }
  return formula;
}

} // namespace

const Expr *AffineModel::value_of(const Expr &e) const {
  auto bound = values_.find(e);
  return bound == values_.end() ? nullptr : &bound->second;
}

Affine AffineModel::add(Unknown unknown) {
  unknowns_.push_back(std::move(unknown));
  return Affine::of(int(unknowns_.size()) - 1);
}

Affine AffineModel::derive(std::optional<Range> range, const Affine &a, const Affine &b) {
  Unknown derived{.range = range};
  for (const Affine *operand : {&a, &b})
    for (const Affine::Term &term : operand->terms) derived.inputs.push_back(term.unknown);
  return add(std::move(derived));
}

Affine AffineModel::opaque(const Expr &e) { return add({.range = ranges_.of(e), .source = e}); }

void AffineModel::define(const Affine &unknown, Disjunction fact) {
  entry(unknown).definition.push_back(std::move(fact));
}

Affine AffineModel::of(const Expr &e) {
  if (auto known = forms_.find(e); known != forms_.end()) return known->second;
  Range range = ranges_.of(e);
  if (range.low == range.high) return range.low;
  // A chain of Lets can be longer than the stack allows.
  if (nesting_ > max_depth) return forms_[e] = opaque(e);
  const Expr *value = value_of(e);
  bool is_arithmetic = is_operation(e) && is_integer(e.dtype()) && !is_float(e[0].dtype());
  ++nesting_;
  Affine form = value ? of(*value) : is_arithmetic ? translate(e) : opaque(e);
  --nesting_;
  return forms_[e] = std::move(form);
}

Formula AffineModel::given(const Expr &condition, bool truth, int reach) {
  auto part = [&](const Expr &e, bool value) { return given(e, value, reach - 1); };
  if (reach == 0) return {};
  if (const Expr *value = value_of(condition)) return part(*value, truth);
  if (condition.is(Op::Not) || condition.is(Op::Likely))
    return part(condition[0], truth != condition.is(Op::Not));
  if (condition.is(Op::And) || condition.is(Op::Or)) {
    Formula first = part(condition[0], truth), second = part(condition[1], truth);
    if (condition.is(Op::And) != truth) return either(first, second);
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }
  bool orders = condition.is(Op::Lt) || condition.is(Op::Le);
  bool compares = orders || condition.is(Op::Eq) || condition.is(Op::Ne);
  if (!compares || is_float(condition[0].dtype()))
    return {Disjunction{Conjunction{equal(of(condition), truth)}}};

  Affine a = of(condition[0]), b = of(condition[1]);
  if (!orders)
    return {condition.is(Op::Eq) == truth ? Disjunction{Conjunction{equal(a, b)}} : unequal(a, b)};
  if (condition.is(Op::Le)) b = b + 1;
  return {Disjunction{Conjunction{truth ? less(a, b) : at_most(b, a)}}};
}

} // namespace heddle::ir
