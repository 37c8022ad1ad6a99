// Sums of multiples of unknown whole numbers, and statements about them. Nothing here wraps.
#pragma once

#include "Analysis/Ranges.h"

#include <compare>

namespace heddle::ir {

/// `constant + coefficient * unknown + ...`
struct Affine {
  struct Term {
    int unknown;
    WideInt coefficient;
    auto operator<=>(const Term &) const = default;
  };

  std::vector<Term> terms; ///< By rising unknown, and no coefficient is 0.
  WideInt constant = 0;
  /// A number grew too large, here or in an operand, so the rest means nothing.
  bool overflowed = false;

  Affine(WideInt constant = 0) : constant(constant) {}
  static Affine of(int unknown);

  WideInt coefficient(int unknown) const;
  /// `*this + factor * other`.
  Affine plus(WideInt factor, const Affine &other) const;
  auto operator<=>(const Affine &) const = default;
};

inline Affine operator+(const Affine &a, const Affine &b) { return a.plus(1, b); }
inline Affine operator-(const Affine &a, const Affine &b) { return a.plus(-1, b); }
inline Affine operator*(WideInt factor, const Affine &a) { return Affine().plus(factor, a); }

/// `form = 0`, or `form >= 0`. One whose form has overflowed says nothing.
struct Constraint {
  Affine form;
  bool is_equation;
};

inline Constraint equal(const Affine &a, const Affine &b) { return {b - a, true}; }
inline Constraint at_most(const Affine &a, const Affine &b) { return {b - a, false}; }
inline Constraint less(const Affine &a, const Affine &b) { return {b - a - 1, false}; }

/// A Formula is an AND of Disjunctions, each an OR of Conjunctions, each an AND of Constraints.
using Conjunction = std::vector<Constraint>;
using Disjunction = std::vector<Conjunction>;
using Formula = std::vector<Disjunction>;

inline Disjunction unequal(const Affine &a, const Affine &b) {
  return {{less(a, b)}, {less(b, a)}};
}

} // namespace heddle::ir
