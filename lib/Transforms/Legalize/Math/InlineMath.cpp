// Each sum that must not be reordered is an fma, which fast_math leaves alone.
#include "Transforms/Legalize/Math/InlineMath.h"

#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Transforms/Legalize/Math/Pieces.h"

#include <cmath>
#include <numbers>

namespace heddle::ir {
namespace {

#include "Transforms/Legalize/Math/Polynomials.inc"

using namespace math;
using std::numbers::ln10, std::numbers::ln2, std::numbers::log2e;

Expr clamp(const Expr &x, double low, double high) {
  return min(max(x, number(low)), number(high));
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
  case Op::Pow: return signed_power(e[0], e[1], quick_exp2(e[1] * log2(abs(e[0])), chip));
  // A CPU's emitter refines the chip's estimate.
  case Op::Rsqrt: return chip.is_gpu() ? 1 / fold(Op::Sqrt, {e[0]}) : e;
  default: return inline_form(e);
  }
}

} // namespace heddle::ir
