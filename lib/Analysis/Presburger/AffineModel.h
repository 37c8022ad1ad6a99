// Translates integer expressions to affine forms over unbounded integers. Wrapping is modelled
// exactly: a sum that may overflow is the exact sum minus an unknown multiple of 2^width.
#pragma once

#include "Analysis/Presburger/Affine.h"

#include <map>
#include <unordered_map>

namespace heddle::ir {

/// A value that is not a sum of others: a variable, a quotient, a product, a sum that has wrapped.
struct Unknown {
  std::optional<Range> range;
  /// The expression that it stands for. If there is none, it is a function of the unknowns in
  /// `inputs`.
  Expr source;
  std::vector<int> inputs;
  bool is_power = false; ///< Of two.
  Formula definition;    ///< Holds wherever the unknown has a value, whatever branches were taken.
  /// Set for the product of two unknowns and the xor of two values, which no Formula can define.
  std::optional<Op> op;
  std::array<Affine, 2> operands;
};

/// Expressions are translated when they are first asked for, and only once.
class AffineModel {
public:
  explicit AffineModel(Ranges &ranges) : ranges_(ranges) {}

  void bind(const Let &let) { values_[let.variable] = let.value; }
  /// The value that a Let has bound to `e`; else null.
  const Expr *value_of(const Expr &e) const;

  /// The value of an integer or a boolean.
  Affine of(const Expr &);
  /// What follows if a condition has this value. Only `reach` levels of logic are looked through.
  Formula given(const Expr &condition, bool truth, int reach = 6);

  const Unknown &operator[](int number) const { return unknowns_[number]; }

protected:
  Affine add(Unknown);
  /// `unknown` is a form that `add` has returned.
  void define(const Affine &unknown, Disjunction fact);
  Affine product(const Affine &, const Affine &);

  Ranges &ranges_;

private:
  /// A new unknown that is a function of two forms.
  Affine derive(std::optional<Range>, const Affine &, const Affine & = 0);
  /// A new unknown for `e`, of which only the range is known.
  Affine opaque(const Expr &e);
  Unknown &entry(const Affine &unknown) { return unknowns_[unknown.terms[0].unknown]; }

  Affine translate(const Expr &);
  /// The value of `e`, which is `exact` wrapped to its type.
  Affine wrapped(const Expr &e, const Affine &exact);
  /// A new unknown that equals `exact`. It keeps the range of `e`, which is narrower than the one
  /// that the terms of `exact` add up to.
  Affine named(const Expr &e, const Affine &exact);
  /// `e` is `a` if its first operand is true, and else `b`.
  Affine chosen(const Expr &e, const Affine &a, const Affine &b);
  Affine bitwise(const Expr &, const Affine &a, const Affine &b);
  Affine divided(const Expr &, const Affine &a, const Affine &b);
  Affine product(int, int);
  /// Rounded down. It is unconstrained unless the divisor is positive.
  Affine quotient(const Affine &dividend, const Affine &divisor);
  Affine remainder(const Affine &dividend, const Affine &divisor);
  /// Two to an exponent whose range lies in [0, 63].
  Affine power(const Affine &exponent, Range);
  bool is_power(const Affine &) const;
  std::optional<Range> range_of(const Affine &) const;

  std::vector<Unknown> unknowns_;
  std::unordered_map<Expr, Affine> forms_;
  std::unordered_map<Expr, Expr> values_; ///< By the variables that Lets bind.
  std::map<std::pair<int, int>, Affine> products_;
  std::map<std::pair<Affine, Affine>, Affine> quotients_;
  std::map<Affine, Affine> powers_; ///< By their exponents.
  int nesting_ = 0;                 ///< How many calls of `of` are open.
};

} // namespace heddle::ir
