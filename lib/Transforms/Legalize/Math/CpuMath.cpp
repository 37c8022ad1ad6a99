// The polynomials here are Taylor series, cut where the next term no longer shows in the result.
#include "Transforms/Legalize/Math/CpuMath.h"

#include "Transforms/Legalize/Math/Pieces.h"

#include <cmath>
#include <numbers>

namespace heddle::ir::math {
namespace {

/// The coefficients of the powers `first`, `first + step`, ... in the series of exp(rate x). With a
/// `sign` of -1 they alternate, from a negative one.
std::vector<double> series_of_exp(double rate, int first, int step, int count, double sign = 1) {
  std::vector<double> terms;
  double term = 1;
  for (int power = 0; std::ssize(terms) < count; term *= rate / ++power)
    if (power >= first && (power - first) % step == 0) terms.push_back(term *= sign);
  return terms;
}

/// 2^(y log2 |x|) in f64. The exponent has 8 bits before its point, so the logarithm needs 33.
Expr precise_pow(const Expr &x, const Expr &y, const Chip &chip) {
  using std::numbers::ln2;
  auto wide = [](double value) { return float_constant(f64, value); };
  auto multiply_add = [&](const Expr &a, const Expr &b, const Expr &c) {
    return chip.has.fma ? fma(a, b, c) : a * b + c;
  };
  // Estrin's scheme, because the whole is one long chain that waits for latency.
  auto estrin = [&](const std::vector<double> &terms, Expr power) {
    Exprs sums;
    for (double term : terms) sums.push_back(wide(term));
    for (; sums.size() > 1; power = power * power) {
      Exprs pairs;
      for (size_t i = 0; i < sums.size(); i += 2)
        pairs.push_back(i + 1 < sums.size() ? multiply_add(sums[i + 1], power, sums[i]) : sums[i]);
      sums = std::move(pairs);
    }
    return sums[0];
  };

  // log(1 + t) = 2 atanh(t / (t + 2)). The exponent stands in for a logarithm that is not finite.
  LogOperand operand(abs(x));
  auto [exponent, offset] = operand.split();
  Expr t = cast(f64, offset), ratio = t / (t + 2);
  std::vector<double> atanh_series;
  for (int power : {1, 3, 5, 7, 9, 11}) atanh_series.push_back(2 / ln2 / power);
  Expr logarithm =
      multiply_add(ratio, estrin(atanh_series, ratio * ratio), cast(f64, operand.result(exponent)));

  Expr scaled = min(max(cast(f64, y) * logarithm, -160), 160);
  Expr biased_shifter = wide(0x1.8p52 + highest_exponent(f64)), shifted = scaled + biased_shifter;
  Expr rest = scaled - (shifted - biased_shifter);
  Expr size = cast(f32, estrin(series_of_exp(ln2, 0, 1, 8), rest) *
                            bitcast(f64, bitcast(u64, shifted) << fraction_bits(f64)));

  // The product is finite only if both operands are.
  Expr is_plain = lt(0, x) & lt(abs(x * y), number(INFINITY));
  return select(fold(Op::Likely, {is_plain}), size, signed_power(x, y, size));
}

/// The unevaluated sum of two f32s.
struct Pair {
  Expr high, low;
};

/// With s = t / (t + 2), log2(1 + t) = (2 / ln 2) (s + s^3 / 3 + ...). The terms after the first
/// are in the low part, which so holds all of the error.
Pair paired_log2(const Split &x) {
  constexpr double rate = 2 / std::numbers::ln2;
  constexpr double later_terms[] = {rate / 3, rate / 5, rate / 7, rate / 9, rate / 11};
  const auto &[exponent, t] = x;
  Expr inverse = 1 / (t + 2), s = t * inverse, square = s * s;
  Expr rest_of_s = fma(-s, t, fma(s, number(-2), t)) * inverse;

  Expr factor = number(rate), high = fma(s, factor, exponent);
  Expr low = fma(s, number(rate - float(rate)), fma(s, factor, exponent - high));
  low = fma(rest_of_s, fma(square, factor, factor), low);
  return {high, fma(s * square, polynomial(later_terms, square), low)};
}

/// For |x.high| up to 1/2 and |x.low| up to 1/16. Only the last addition has an error that counts.
Expr paired_exp2(const Pair &x) {
  Expr rate = number(std::numbers::ln2), sum = x.high + x.low;
  Expr linear = fma(sum, rate, number(1));
  Expr lost = fma(x.high - sum + x.low, rate, fma(sum, rate, 1 - linear));
  return linear + fma(sum * sum, polynomial(series_of_exp(std::numbers::ln2, 2, 1, 7), sum), lost);
}

/// Pairs of f32s fill half as many registers as f64s do. They are precise enough where the result
/// is normal and the logarithm's low part adds little to its exponent.
Expr power(const Expr &x, const Expr &y, const Chip &chip) {
  if (!chip.has.fma) return precise_pow(x, y, chip);
  LogOperand operand(x);
  Pair logarithm = paired_log2(operand.split_normal());
  Expr high = y * logarithm.high, low = fma(y, logarithm.low, fma(y, logarithm.high, -high));
  Expr shifted = high + number(shifter);
  Expr mantissa = paired_exp2({high - (shifted - number(shifter)), low});
  Expr result = bitcast(f32, bitcast(i32, mantissa) + (bitcast(i32, shifted) << fraction));

  constexpr double max_high = 125, max_low = 1. / 16;
  Expr is_usual = operand.is_normal() &
                  lt(fma(abs(low), number(max_high / max_low), abs(high)), number(max_high));
  return select(fold(Op::Likely, {is_usual}), result, precise_pow(x, y, chip));
}

/// Cody and Waite's reduction by pi / 2. The sine and the cosine of one operand share nearly all.
Expr sine_or_cosine(const Expr &e) {
  constexpr double largest_reduced = 0x1p20;
  // Their sum is pi / 2 to 76 bits, which is enough for the operands nearest to its multiples.
  constexpr double half_pi[] = {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  const Expr &x = e[0];
  Expr size = abs(x), shifted = fma(size, number(2 / std::numbers::pi), number(shifter));
  Expr turns = shifted - number(shifter), rest = size;
  for (double part : half_pi) rest = fma(turns, number(-part), rest);

  Expr square = rest * rest;
  Expr sine = fma(rest * square, polynomial(series_of_exp(1, 3, 2, 4, -1), square), rest);
  Expr cosine = fma(square, polynomial(series_of_exp(1, 2, 2, 5, -1), square), number(1));

  // The low two bits are the quadrant. The cosine is the sine of the next one.
  Expr quadrant = bitcast(i32, shifted), is_odd = lt(quadrant << 31, 0);
  bool is_sine = e.is(Op::Sin);
  Expr value = is_sine ? select(is_odd, cosine, sine) : select(is_odd, sine, cosine);
  Expr sign = is_sine ? quadrant << 30 ^ bitcast(i32, x) : (quadrant + 1) << 30;
  Expr result = bitcast(f32, bitcast(i32, value) ^ (sign & INT32_MIN));
  return select(fold(Op::Likely, {le(size, number(largest_reduced))}), result, e);
}

} // namespace
} // namespace heddle::ir::math

namespace heddle::ir {

bool has_cpu_form(const Expr &e, const Chip &chip) {
  return e.dtype() == f32 && !chip.is_gpu() &&
         (e.is(Op::Pow) || (chip.has.fma && (e.is(Op::Sin) || e.is(Op::Cos))));
}

Expr cpu_form(const Expr &e, const Chip &chip) {
  return e.is(Op::Pow) ? math::power(e[0], e[1], chip) : math::sine_or_cosine(e);
}

} // namespace heddle::ir
