#include "Analysis/Presburger/Affine.h"

namespace heddle::ir {

Affine Affine::of(int unknown) {
  Affine form;
  form.terms = {{unknown, 1}};
  return form;
}

WideInt Affine::coefficient(int unknown) const {
  for (const Term &term : terms)
    if (term.unknown == unknown) return term.coefficient;
  return 0;
}

Affine Affine::plus(WideInt factor, const Affine &other) const {
  Affine sum;
  sum.overflowed = overflowed || other.overflowed;
  // Two numbers below this can be added or negated without overflow.
  constexpr WideInt limit = WideInt(1) << 125;
  auto add = [&](WideInt a, WideInt b) {
    bool overflows = __builtin_mul_overflow(b, factor, &b) || __builtin_add_overflow(a, b, &a) ||
                     a <= -limit || a >= limit;
    sum.overflowed |= overflows;
    return overflows ? 0 : a;
  };
  sum.constant = add(constant, other.constant);
  sum.terms.reserve(terms.size() + other.terms.size());
  auto own = terms.begin();
  for (const auto &[unknown, theirs] : other.terms) {
    for (; own != terms.end() && own->unknown < unknown; ++own) sum.terms.push_back(*own);
    WideInt mine = own != terms.end() && own->unknown == unknown ? own++->coefficient : 0;
    if (WideInt total = add(mine, theirs)) sum.terms.push_back({unknown, total});
  }
  sum.terms.insert(sum.terms.end(), own, terms.end());
  return sum;
}

} // namespace heddle::ir
