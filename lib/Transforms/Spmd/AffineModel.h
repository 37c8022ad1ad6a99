// What one thread of a launch computes, as exact statements about whole numbers.
#pragma once

#include "Analysis/Presburger/Affine.h"
#include "Analysis/Uniformity.h"

#include <map>
#include <unordered_map>

namespace heddle::ir {

/// A value that is not a sum of others: a variable, a quotient, a product, a sum that has wrapped.
struct Unknown {
  std::optional<Range> range;
  bool varies = false;   ///< Between threads.
  int depth = 0;         ///< It stays the same in the launch's loops that are nested deeper.
  bool is_power = false; ///< Of two.
  Formula definition; ///< Holds in every thread, and uses nothing that varies more or lies deeper.
  /// For the exact product of two unknowns, and for the Xor of two values, which no Formula
  /// defines.
  std::optional<Op> op;
  std::array<Affine, 2> operands;
};

class AffineModel {
public:
  AffineModel(const Launch &, const Uniformity &, Ranges &);

  /// Learns what a statement binds. It stands in `depth` of the launch's loops.
  void declare(const Stmt &, int depth);

  /// The value of an integer or a boolean.
  Affine of(const Expr &);
  /// What follows if a condition has this value.
  Formula given(const Expr &condition, bool truth, int reach = 6);
  /// What holds in the body of a declared loop.
  Formula inside(const For &);
  /// How many iterations of a declared loop have ended.
  const Affine &iteration(const For &loop) const { return iterations_.at(&loop); }

  const Unknown &operator[](int number) const { return unknowns_[number]; }

private:
  void declare(const For &, int depth);
  int depth_of(const Expr &);

  Affine add(Unknown);
  /// A new unknown that is a function of two forms.
  Affine derive(std::optional<Range>, const Affine &, const Affine & = 0);
  /// A new unknown for `e`, of which only the range is known.
  Affine opaque(const Expr &e);
  /// `unknown` is what one of the last three gave.
  Unknown &entry(const Affine &unknown) { return unknowns_[unknown.terms[0].unknown]; }
  void define(const Affine &unknown, Disjunction fact);

  Affine translate(const Expr &);
  Affine wrapped(const Expr &, const Affine &exact);
  /// As one unknown, `e` keeps its narrow range, which the terms of `exact` have lost.
  Affine named(const Expr &e, const Affine &exact);
  /// `e` is `a` if its first operand is true, and else `b`.
  Affine chosen(const Expr &e, const Affine &a, const Affine &b);
  Affine bitwise(const Expr &, const Affine &a, const Affine &b);
  Affine divided(const Expr &, const Affine &a, const Affine &b);
  Affine product(const Affine &, const Affine &);
  Affine product(int, int);
  /// Rounded down. It means nothing unless the divisor is positive.
  Affine quotient(const Affine &dividend, const Affine &divisor);
  Affine remainder(const Affine &dividend, const Affine &divisor);
  /// Two to an exponent whose range lies in [0, 63].
  Affine power(const Affine &exponent, Range);
  bool is_power(const Affine &) const;
  std::optional<Range> range_of(const Affine &) const;

  const Uniformity &uniformity_;
  Ranges &ranges_;
  std::vector<Unknown> unknowns_;
  std::unordered_map<Expr, Affine> forms_;
  std::unordered_map<Expr, Expr> conditions_; ///< By the variables that they are bound to.
  std::unordered_map<Expr, int> depths_;
  std::unordered_map<const For *, Affine> iterations_;
  std::map<std::pair<int, int>, Affine> products_;
  std::map<std::pair<Affine, Affine>, Affine> quotients_;
  std::map<Affine, Affine> powers_; ///< By their exponents.
};

} // namespace heddle::ir
