// Integer expressions as sums of multiples.
#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// `constant + coefficient * atom + ...` in the wrapping arithmetic of `type`. The numbers are
/// signed whatever the type. Atoms are told apart by node, and no coefficient is 0.
struct Linear {
  struct Term {
    Expr atom;
    int64_t coefficient;
  };

  Type type;
  std::vector<Term> terms; ///< In order of first appearance.
  int64_t constant = 0;
  /// What the operations that were looked through cost, in the units of `cost_to_build`.
  int cost = 0;

  /// Looks through sums, differences, and products and shifts by constants. Past a few operations
  /// the rest stays whole, so this takes constant time.
  static Linear of(const Expr &);
  /// The form of `a - b`.
  static Linear difference(const Expr &a, const Expr &b);

  /// Adds the terms up in order. In a vector, the uniform and linear ones go first and become one.
  Expr build() const;
  int cost_to_build() const;

  /// Bounds the sum as whole numbers, with no wrapping. Nothing if it may be vast.
  std::optional<Range> exact_range(Ranges &) const;
};

/// True if `Linear::of` would look through this operation.
bool is_linear_step(const Expr &);

/// Bounds `a - b` as whole numbers. What they have in common cancels, if neither can have wrapped
/// without the other.
Range range_of_difference(const Expr &a, const Expr &b, Ranges &);

} // namespace heddle::ir
