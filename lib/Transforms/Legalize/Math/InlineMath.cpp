// Each sum that must not be reordered is an fma, which fast_math leaves alone.
#include "Transforms/Legalize/Math/InlineMath.h"

#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <cmath>
#include <numbers>

namespace heddle::ir {
namespace {

#include "Transforms/Legalize/Math/Polynomials.inc"

using std::numbers::ln10, std::numbers::ln2, std::numbers::log2e;

/// Adding this to a small number leaves the nearest integer in the low bits.
constexpr double shifter = 0x1.8p23;
constexpr int fraction = fraction_bits(f32), bias = highest_exponent(f32);
constexpr double least_normal = 0x1p-126, least_subnormal = 0x1p-149;

Expr number(double value) { return float_constant(f32, value); }
Expr fma(const Expr &a, const Expr &b, const Expr &c) { return fold(Op::Fma, {a, b, c}); }
Expr abs(const Expr &x) { return fold(Op::Abs, {x}); }
Expr floor(const Expr &x) { return fold(Op::Floor, {x}); }
Expr copysign(const Expr &x, const Expr &sign) { return fold(Op::CopySign, {x, sign}); }
Expr clamp(const Expr &x, double low, double high) {
  return min(max(x, number(low)), number(high));
}

Expr polynomial(std::span<const double> terms, const Expr &x) {
  if (terms.size() == 1) return number(terms[0]);
  return fma(polynomial(terms.subspan(1), x), x, number(terms[0]));
}

Expr one_plus(std::span<const double> terms, const Expr &x) {
  return fma(polynomial(terms, x), x, number(1));
}

/// The power of two whose biased exponent is in the low bits.
Expr power_of_two(const Expr &exponent) { return bitcast(f32, bitcast(u32, exponent) << fraction); }

/// x * 2^n, where the low bits of `shifted` hold n and twice the bias. Two factors reach both the
/// subnormals and infinity, and only the second rounds.
Expr scaled(const Expr &x, const Expr &shifted) {
  Expr both = bitcast(u32, shifted), half = both >> 1;
  return x * power_of_two(half) * power_of_two(both - half);
}

// ---- Exponentials: 2^n times a polynomial in what is left of x.

constexpr double exp_underflow = -104, exp_overflow = 89;

Expr clamped_exp(const Expr &x) {
  Expr offset = number(shifter + 2 * bias), shifted = fma(x, number(log2e), offset);
  Expr n = shifted - offset;
  Expr rest = fma(n, number(float(ln2) - ln2), fma(n, number(-ln2), x));
  return scaled(one_plus(exp_terms, rest), shifted);
}

Expr exp2(Expr x) {
  x = clamp(x, -151, 129);
  Expr n = fold(Op::Round, {x});
  return scaled(one_plus(exp2_terms, x - n), n + number(shifter + 2 * bias));
}

/// Rounding down lets one factor serve, whose ends are zero and infinity.
Expr quick_exp2(Expr x, const Chip &chip) {
  if (chip.has.quick_exp2) return fold(Op::Exp2, {x});
  x = clamp(x, -bias, bias + 1);
  Expr n = floor(x);
  return one_plus(quick_exp2_terms, x - n) * power_of_two(n + number(shifter + bias));
}

/// The last step adds back what the sum and the quotient lost.
Expr sigmoid(const Expr &x) {
  Expr power = clamped_exp(max(-abs(x), number(exp_underflow)));
  Expr top = select(lt(x, 0), power, number(1)), inverse = 1 / (power + 1);
  Expr quotient = top * inverse;
  return fma(fma(-quotient, power, top - quotient), inverse, quotient);
}

// ---- Logarithms: an exponent plus a polynomial in the distance from 1.

/// x = 2^exponent * (1 + offset), with 1 + offset between sqrt(1/2) and sqrt(2).
struct Split {
  Expr exponent, offset;
};

Split split_encoding(const Expr &encoding) {
  constexpr int64_t start = to_bits(std::numbers::sqrt2_v<float> / 2);
  Expr moved = encoding - start;
  return {cast(f32, moved >> fraction), bitcast(f32, (moved & ((1 << fraction) - 1)) + start) - 1};
}

/// The logarithms give their special cases to a likely select, which a vector can branch around.
class LogOperand {
public:
  explicit LogOperand(const Expr &x) : x_(x), encoding_(bitcast(i32, x)) {
    constexpr int64_t least = 1 << fraction, infinity = 255 << fraction;
    // An unsigned test of the range, which is shifted so that a signed comparison serves.
    is_normal_ =
        fold(Op::Likely, {lt(encoding_ + (INT32_MAX - least + 1), INT32_MIN + infinity - least)});
  }

  /// A subnormal's encoding is itself times 2^149, so converting that to a float normalises it.
  Split split() const {
    Expr normalised = bitcast(i32, cast(f32, encoding_)) - (149 << fraction);
    return split_encoding(select(is_normal_, encoding_, normalised));
  }
  Split split_normal() const { return split_encoding(encoding_); }

  /// `logarithm` serves from `least` up to the largest number.
  Expr result(const Expr &logarithm, double least = least_subnormal) const {
    Expr below = select(lt(x_, 0), number(NAN), number(-INFINITY));
    Expr other = select(lt(x_, number(least)), below, logarithm);
    return select(is_normal_, logarithm, select(lt(x_, number(INFINITY)), other, x_));
  }

private:
  Expr x_, encoding_, is_normal_;
};

Expr log(const Expr &x) {
  LogOperand operand(x);
  auto [exponent, offset] = operand.split();
  Expr near = fma(offset * offset, polynomial(log_terms, offset), offset);
  return operand.result(fma(exponent, number(ln2), near));
}

Expr log2(const Expr &x) {
  LogOperand operand(x);
  auto [exponent, offset] = operand.split();
  return operand.result(fma(offset, polynomial(log2_terms, offset), exponent));
}

Expr quick_log2(const Expr &x) {
  LogOperand operand(x);
  auto [exponent, offset] = operand.split_normal();
  return operand.result(fma(offset, polynomial(quick_log2_terms, offset), exponent), least_normal);
}

Expr quick_pow(const Expr &x, const Expr &y, const Chip &chip) {
  Expr size = quick_exp2(y * log2(abs(x)), chip), half = y * number(0.5);
  Expr is_whole = eq(floor(y), y), is_odd = is_whole & ne(floor(half), half);
  Expr is_undefined = lt(x, 0) & lt(number(-INFINITY), x) & ~is_whole;
  Expr is_one = eq(y, 0) | eq(x, 1) | (eq(x, -1) & eq(abs(y), number(INFINITY)));
  Expr result = select(is_odd, copysign(size, x), size);
  return select(is_one, number(1), select(is_undefined, number(NAN), result));
}

// ---- Odd functions that level off: a polynomial near 0, and 1 less a small part beyond.

Expr tanh(const Expr &x) {
  Expr size = abs(x), square = x * x;
  Expr near = fma(size * square, polynomial(tanh_terms, square), size);

  Expr capped = min(size, number(10)), rate = number(2 * log2e), offset = number(shifter + bias);
  Expr shifted = fma(capped, rate, offset);
  Expr power = one_plus(short_exp2_terms, fma(capped, rate, offset - shifted));
  Expr far = 1 - 2 / fma(power, power_of_two(shifted), number(1));
  return copysign(select(lt(size, number(0.75)), near, far), x);
}

Expr erf(const Expr &x) {
  Expr size = abs(x);
  Expr near = fma(size, polynomial(erf_terms, x * x), size);
  Expr root = polynomial(erfc_root_terms, min(size, number(4)) - 1), square = root * root;
  return copysign(select(lt(size, 1), near, fma(-square, square, number(1))), x);
}

} // namespace

Expr inline_form(const Expr &e) {
  switch (e.op()) {
  case Op::Exp: return clamped_exp(clamp(e[0], exp_underflow, exp_overflow));
  case Op::Exp2: return exp2(e[0]);
  case Op::Sigmoid: return sigmoid(e[0]);
  case Op::Log: return log(e[0]);
  case Op::Log2: return log2(e[0]);
  case Op::Tanh: return tanh(e[0]);
  case Op::Erf: return erf(e[0]);
  default: internal_error(info(e.op()).name, " has no inline form");
  }
}

Expr quick_form(const Expr &e, const Chip &chip) {
  switch (e.op()) {
  case Op::Exp: return quick_exp2(e[0] * number(log2e), chip);
  case Op::Exp2: return quick_exp2(e[0], chip);
  case Op::Exp10: return quick_exp2(e[0] * number(ln10 / ln2), chip);
  case Op::Sigmoid: return 1 / (1 + quick_exp2(e[0] * number(-log2e), chip));
  case Op::Log: return quick_log2(e[0]) * number(ln2);
  case Op::Log2: return quick_log2(e[0]);
  case Op::Log10: return quick_log2(e[0]) * number(ln2 / ln10);
  case Op::Pow: return quick_pow(e[0], e[1], chip);
  default: return inline_form(e);
  }
}

} // namespace heddle::ir
