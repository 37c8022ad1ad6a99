#include "Transforms/Clearing/NormalForms.h"

#include "IR/Fold.h"
#include "IR/Make.h"

#include <algorithm>
#include <iterator>

namespace heddle::ir {
namespace {

// A larger polynomial stays an atom, so that each operation takes constant time.
constexpr size_t max_terms = 12;
constexpr size_t max_degree = 4;

/// `a`, if the operands are `a ^ b` and `b` in any order.
Expr cancel_xor(const Exprs &operands) {
  for (int outer : {0, 1})
    for (int inner : {0, 1})
      if (operands[outer].is(Op::Xor) && operands[outer][inner] == operands[1 - outer])
        return operands[outer][1 - inner];
  return {};
}

/// Between integers, both keep the low bits.
bool is_conversion(const Expr &e) { return e.is(Op::Cast) || e.is(Op::Bitcast); }

/// True if the same operation on its operands as i64s gives the same value, unless it overflows.
bool widens_exactly(const Expr &e, Ranges &ranges) {
  auto fits = [&](const Expr &x) { return is_integer(x.dtype()) && ranges.of(x).fits(i64); };
  switch (e.op()) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul: return true;
  case Op::Div:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::FloorMod:
  case Op::And:
  case Op::Xor:
  case Op::Shl:
  case Op::Shr:
  case Op::Min:
  case Op::Max:
  case Op::Eq: return e[0].dtype() != i64 && fits(e[0]) && fits(e[1]);
  default: return false;
  }
}

} // namespace

Expr NormalForms::of(const Expr &e) {
  if (auto known = forms_.find(e); known != forms_.end()) return known->second;
  if (is_variable(e)) return e;
  Expr form = is_constant(e) ? intern(e) : normalize(e);
  forms_.emplace(form, form);
  return forms_[e] = form;
}

Expr NormalForms::normalize(const Expr &e) {
  Exprs operands;
  for (const Expr &operand : e.operands()) operands.push_back(of(operand));
  if (e.is(Op::Likely)) return operands[0];
  if (Expr rest = e.is(Op::Xor) ? cancel_xor(operands) : Expr()) return rest;
  if (e.is(Op::Eq) && e.lanes() == 1 && widens_exactly(e, ranges_))
    return of(eq(cast(i64, operands[0]), cast(i64, operands[1])));
  if (e.type() == Type(i64)) {
    if (Expr wide = is_conversion(e) ? widen(operands[0]) : Expr()) return wide;
    if (std::optional<Polynomial> sum = expand(e, operands)) return build(*sum);
  }
  Expr form = intern(refold(e, std::move(operands)));
  // This undoes what lower-intrin adds to a division for operands that may be negative.
  if (!is_operation(form) || is_float(form.dtype()) || form.type().is_vector()) return form;
  auto [low, high] = ranges_.of(form);
  return low == high ? intern(make_constant(form.dtype(), Bits(low))) : form;
}

Expr NormalForms::intern(const Expr &e) {
  if (auto known = forms_.find(e); known != forms_.end()) return known->second;
  if (is_variable(e) || e.type().is_vector()) return e;
  std::array<uint64_t, 3> parts = {is_constant(e) ? e.bits() : 0};
  std::ranges::transform(e.operands(), parts.begin(),
                         [](const Expr &operand) { return uint64_t(operand.get()); });
  return nodes_.try_emplace({is_constant(e) ? -1 : int(e.op()), e.dtype(), parts}, e).first->second;
}

std::optional<NormalForms::Polynomial> NormalForms::expand(const Expr &e, const Exprs &operands) {
  Polynomial sum;
  auto add_product = [&](const Polynomial &a, const Polynomial &b) {
    for (const auto &[first, x] : a)
      for (const auto &[second, y] : b) {
        std::vector<int> atoms;
        std::ranges::merge(first, second, std::back_inserter(atoms));
        sum[std::move(atoms)] += x * y;
      }
  };
  auto add = [&](const Expr &form, int64_t sign) {
    for (const auto &[atoms, coefficient] : polynomial_of(form)) sum[atoms] += coefficient * sign;
  };
  if (e.is(Op::Add) || e.is(Op::Sub)) {
    add(operands[0], 1);
    add(operands[1], e.is(Op::Add) ? 1 : -1);
  } else if (e.is(Op::Neg)) {
    add(operands[0], -1);
  } else if (e.is(Op::Mul)) {
    add_product(polynomial_of(operands[0]), polynomial_of(operands[1]));
  } else if (e.is(Op::Shl) && constant_int(operands[0]) != 1) {
    add_product(polynomial_of(operands[0]), polynomial_of(of(index_constant(1) << operands[1])));
  } else {
    return std::nullopt;
  }
  std::erase_if(sum, [](const auto &term) { return term.second == 0; });
  auto is_too_high = [](const auto &term) { return term.first.size() > max_degree; };
  if (sum.size() > max_terms || std::ranges::any_of(sum, is_too_high)) return std::nullopt;
  return sum;
}

Expr NormalForms::widen(const Expr &form) {
  if (!is_integer(form.dtype()) || form.dtype() == i64) return {};
  Expr exact;
  if (is_conversion(form) && is_integer(form[0].dtype()))
    exact = of(cast(i64, form[0]));
  else if (is_operation(form) && widens_exactly(form, ranges_))
    exact = of(fold(form.op(), {cast(i64, form[0]), cast(i64, form[1])}));
  return exact && ranges_.of(exact).fits(form.dtype()) ? exact : Expr();
}

const NormalForms::Polynomial &NormalForms::polynomial_of(const Expr &form) {
  auto [entry, is_new] = polynomials_.try_emplace(form);
  if (is_new && !is_constant(form)) {
    entry->second[{int(atoms_.size())}] = 1;
    atoms_.push_back(form);
  } else if (is_new && form.bits() != 0) {
    entry->second[{}] = form.bits();
  }
  return entry->second;
}

Expr NormalForms::build(const Polynomial &polynomial) {
  auto [entry, is_new] = sums_.try_emplace(polynomial);
  if (!is_new) return entry->second;
  Expr sum = index_constant(0);
  for (const auto &[atoms, coefficient] : polynomial) {
    Expr product = index_constant(int64_t(coefficient));
    for (int atom : atoms) product = product * atoms_[atom];
    sum = sum + product;
  }
  if (is_constant(sum)) sum = intern(sum);
  polynomials_.emplace(sum, polynomial);
  return entry->second = sum;
}

std::vector<NormalForms::Term> NormalForms::terms_of(const Expr &form) {
  std::vector<Term> terms;
  for (const auto &[atoms, coefficient] : polynomial_of(form)) {
    terms.push_back({int64_t(coefficient)});
    for (int atom : atoms) terms.back().factors.push_back(atoms_[atom]);
  }
  return terms;
}

Expr NormalForms::substitute(const Expr &root, const std::function<Expr(const Expr &)> &value_of) {
  std::unordered_map<Expr, Expr> done;
  auto visit = [&](auto &self, const Expr &e) -> Expr {
    if (is_constant(e)) return e;
    if (auto known = done.find(e); known != done.end()) return known->second;
    if (is_variable(e)) return done[e] = value_of(e);
    Exprs operands;
    for (const Expr &operand : e.operands()) operands.push_back(self(self, operand));
    if (operands == e.operands()) return done[e] = e;
    return done[e] = refold(e, std::move(operands));
  };
  return of(visit(visit, root));
}

} // namespace heddle::ir
