// Value numbering, with i64 arithmetic written as polynomials.
#pragma once

#include "Analysis/Ranges.h"

#include <functional>
#include <map>
#include <tuple>
#include <unordered_map>

namespace heddle::ir {

/// Gives one node to expressions that are plainly equal, such as `(i + 1) * n` and `n + n * i`.
/// The polynomials' arithmetic wraps, so a normal form always has the value of its expression.
class NormalForms {
public:
  /// `coefficient * factors[0] * factors[1] * ...`
  struct Term {
    int64_t coefficient;
    Exprs factors;
  };

  explicit NormalForms(Ranges &ranges) : ranges_(ranges) {}

  /// From now on the variable stands for this normal form.
  void bind(const Expr &variable, const Expr &form) { forms_[variable] = form; }
  /// `e` is a scalar.
  Expr of(const Expr &e);
  /// The terms of an i64 in normal form.
  std::vector<Term> terms_of(const Expr &form);
  /// The normal form of `e`, with `value_of(v)` in place of each variable `v`.
  Expr substitute(const Expr &e, const std::function<Expr(const Expr &)> &value_of);

private:
  /// Coefficients, by the sorted numbers of the atoms that they multiply. None is 0.
  using Polynomial = std::map<std::vector<int>, uint64_t>;

  Expr normalize(const Expr &);
  /// The one node that has this op and these operands, which are in normal form.
  Expr intern(const Expr &);
  std::optional<Polynomial> expand(const Expr &operation, const Exprs &operands);
  /// An integer's value as i64 arithmetic, if its own arithmetic cannot have wrapped.
  Expr widen(const Expr &form);
  const Polynomial &polynomial_of(const Expr &form);
  Expr build(const Polynomial &);

  Ranges &ranges_;
  std::unordered_map<Expr, Expr> forms_;
  std::map<std::tuple<int, DType, std::array<uint64_t, 3>>, Expr> nodes_;
  Exprs atoms_;
  std::unordered_map<Expr, Polynomial> polynomials_;
  std::map<Polynomial, Expr> sums_;
};

} // namespace heddle::ir
