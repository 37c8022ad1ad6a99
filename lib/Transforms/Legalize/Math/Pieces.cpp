#include "Transforms/Legalize/Math/Pieces.h"

#include <cmath>
#include <numbers>

namespace heddle::ir::math {
namespace {

Split split_encoding(const Expr &encoding) {
  constexpr int64_t start = to_bits(std::numbers::sqrt2_v<float> / 2);
  Expr moved = encoding - start;
  return {cast(f32, moved >> fraction), bitcast(f32, (moved & ((1 << fraction) - 1)) + start) - 1};
}

} // namespace

Expr polynomial(std::span<const double> terms, const Expr &x) {
  if (terms.size() == 1) return number(terms[0]);
  return fma(polynomial(terms.subspan(1), x), x, number(terms[0]));
}

LogOperand::LogOperand(const Expr &x) : x_(x), encoding_(bitcast(i32, x)) {
  constexpr int64_t least = 1 << fraction, infinity = 255 << fraction;
  // An unsigned test of the range, which is shifted so that a signed comparison serves.
  is_normal_ =
      fold(Op::Likely, {lt(encoding_ + (INT32_MAX - least + 1), INT32_MIN + infinity - least)});
}

/// A subnormal's encoding is itself times 2^149, so converting that to a float normalises it.
Split LogOperand::split() const {
  Expr normalised = bitcast(i32, cast(f32, encoding_)) - (149 << fraction);
  return split_encoding(select(is_normal_, encoding_, normalised));
}

Split LogOperand::split_normal() const { return split_encoding(encoding_); }

Expr LogOperand::result(const Expr &logarithm, double least) const {
  Expr below = select(lt(x_, 0), number(NAN), number(-INFINITY));
  Expr other = select(lt(x_, number(least)), below, logarithm);
  return select(is_normal_, logarithm, select(lt(x_, number(INFINITY)), other, x_));
}

Expr signed_power(const Expr &x, const Expr &y, const Expr &size) {
  Expr half = y * number(0.5);
  Expr is_whole = eq(floor(y), y), is_odd = is_whole & ne(floor(half), half);
  Expr is_undefined = lt(x, 0) & lt(number(-INFINITY), x) & ~is_whole;
  Expr is_one = eq(y, 0) | eq(x, 1) | (eq(x, -1) & eq(abs(y), number(INFINITY)));
  Expr result = select(is_odd, copysign(size, x), size);
  return select(is_one, number(1), select(is_undefined, number(NAN), result));
}

} // namespace heddle::ir::math
