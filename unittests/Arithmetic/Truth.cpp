#include "Arithmetic/Truth.h"

#include "EdgeValues.h"
#include "IR/OpTable.h"

#include <mpfr.h>
#include <numbers>
#include <random>
#include <stdexcept>

namespace heddle::ir {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Each gives 0 if its result is exact.
int compute(Op op, mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y) {
  constexpr mpfr_rnd_t nearest = MPFR_RNDN;
  switch (op) {
  case Op::Exp: return mpfr_exp(result, x, nearest);
  case Op::Exp2: return mpfr_exp2(result, x, nearest);
  case Op::Exp10: return mpfr_exp10(result, x, nearest);
  case Op::Expm1: return mpfr_expm1(result, x, nearest);
  case Op::Log: return mpfr_log(result, x, nearest);
  case Op::Log2: return mpfr_log2(result, x, nearest);
  case Op::Log10: return mpfr_log10(result, x, nearest);
  case Op::Log1p: return mpfr_log1p(result, x, nearest);
  case Op::Pow: return mpfr_pow(result, x, y, nearest);
  case Op::Cbrt: return mpfr_cbrt(result, x, nearest);
  case Op::Hypot: return mpfr_hypot(result, x, y, nearest);
  case Op::Sin: return mpfr_sin(result, x, nearest);
  case Op::Cos: return mpfr_cos(result, x, nearest);
  case Op::Tan: return mpfr_tan(result, x, nearest);
  case Op::Asin: return mpfr_asin(result, x, nearest);
  case Op::Acos: return mpfr_acos(result, x, nearest);
  case Op::Atan: return mpfr_atan(result, x, nearest);
  case Op::Atan2: return mpfr_atan2(result, x, y, nearest);
  case Op::Sinh: return mpfr_sinh(result, x, nearest);
  case Op::Cosh: return mpfr_cosh(result, x, nearest);
  case Op::Tanh: return mpfr_tanh(result, x, nearest);
  case Op::Asinh: return mpfr_asinh(result, x, nearest);
  case Op::Acosh: return mpfr_acosh(result, x, nearest);
  case Op::Atanh: return mpfr_atanh(result, x, nearest);
  case Op::Erf: return mpfr_erf(result, x, nearest);
  case Op::Erfc: return mpfr_erfc(result, x, nearest);
  case Op::Rsqrt: { // MPFR's own drops the sign of a zero.
    int inexact = mpfr_sqrt(result, x, nearest);
    return mpfr_ui_div(result, 1, result, nearest) | inexact;
  }
  case Op::Sigmoid: {
    mpfr_neg(result, x, nearest);
    int inexact = mpfr_exp(result, result, nearest);
    mpfr_add_ui(result, result, 1, nearest);
    return mpfr_ui_div(result, 1, result, nearest) | inexact;
  }
  default: throw std::logic_error("there is no true value for " + std::string(info(op).name));
  }
}

std::vector<double> hard_points(DType type) {
  using std::numbers::ln10, std::numbers::ln2, std::numbers::pi;
  int highest = highest_exponent(type), lowest = 1 - highest - fraction_bits(type);
  // Where a method changes, and the f32 and the f64 that lie nearest a multiple of pi / 2.
  std::vector<double> points = {0.5,
                                0.75,
                                1,
                                4,
                                10,
                                87,
                                708,
                                0x1p60,
                                0x1p500,
                                3.14159,
                                3e8,
                                1e9,
                                0x1.f37c8ap95,
                                0x1.6ac5b262ca1ffp849};
  for (int e = lowest; e <= highest; e += std::abs(e) < 150 ? 1 : 13)
    for (double m : {1.0, std::numbers::sqrt2, 1.5}) points.push_back(std::ldexp(m, e));
  // Where an exponential leaves the normal numbers, vanishes or overflows.
  for (int e : {lowest - 1, lowest, 1 - highest, highest + 1, highest + 2})
    for (double scale : {1.0, ln2, ln2 / ln10}) points.push_back(e * scale);
  for (int k = 1; k < 100; ++k) points.insert(points.end(), {k * pi / 4, k * ln2 / 2});
  return points;
}

/// Half of them of any size, and half of the sizes that most arguments have.
Bits random_operand(DType type, std::mt19937_64 &random) {
  if (random() % 2) return wrap(type, random());
  double fraction = double(int64_t(random())) * 0x1p-63;
  return cast_bits(type, f64, to_bits(std::ldexp(fraction, int(random() % 11))));
}

bool is_f32_subnormal(long double x) { return x != 0 && std::abs(x) < 0x1p-126L; }

double flushed_ulps_off(DType type, Bits got, Truth truth) {
  // A result that is barely normal may have been computed as a subnormal.
  bool vanishes = is_f32_subnormal(truth.value * 0.9999L) && real_value(type, got) == 0;
  return vanishes ? 0 : ulps_off(type, got, truth);
}

double in_f64(Op op, double x) {
  switch (op) {
  case Op::Exp: return std::exp(x);
  case Op::Exp2: return std::exp2(x);
  case Op::Exp10: return ::exp10(x);
  case Op::Log: return std::log(x);
  case Op::Log2: return std::log2(x);
  case Op::Log10: return std::log10(x);
  case Op::Tanh: return std::tanh(x);
  case Op::Sigmoid: return 1 / (1 + std::exp(-x));
  case Op::Erf: return std::erf(x);
  default: throw std::logic_error("there is no f64 value for " + std::string(info(op).name));
  }
}

} // namespace

Truth true_value(Op op, double x, double y) {
  MPFR_DECL_INIT(a, 53);
  MPFR_DECL_INIT(b, 53);
  MPFR_DECL_INIT(result, 64);
  mpfr_set_d(a, x, MPFR_RNDN);
  mpfr_set_d(b, y, MPFR_RNDN);
  bool is_exact = compute(op, result, a, b) == 0;
  auto is_special = [](double v) { return v == 0 || !std::isfinite(v); };
  bool is_promised = is_special(x) || (info(op).arity == 2 && is_special(y)) || op == Op::Exp2 ||
                     op == Op::Log2 || (op == Op::Pow && x == 1) || !mpfr_regular_p(result);
  return {mpfr_get_ld(result, MPFR_RNDN), is_exact && is_promised};
}

double ulps_off(DType type, Bits got, Truth truth) {
  long double value = real_value(type, got), wanted = truth.value;
  if (std::isnan(value) || std::isnan(wanted))
    return std::isnan(value) == std::isnan(wanted) ? 0 : infinity;
  if (std::signbit(value) != std::signbit(wanted)) return infinity;
  if (truth.is_required) return got == cast_bits(type, f64, to_bits(double(wanted))) ? 0 : infinity;

  // Infinity counts as the number after the largest.
  int highest = highest_exponent(type);
  long double beyond = std::ldexp(1.0L, highest + 1);
  value = std::abs(value), wanted = std::abs(wanted);
  if (std::isinf(value) && wanted >= beyond) return 0;
  int exponent = std::clamp(std::ilogb(wanted), 1 - highest, highest);
  return double(
      std::ldexp(std::abs(std::min(value, beyond) - wanted), fraction_bits(type) - exponent));
}

Samples::Samples(Op op, DType type) : type(type) {
  std::mt19937_64 random(1);
  auto add = [&](Bits first, Bits second) {
    x.push_back(first);
    y.push_back(second);
    truths.push_back(true_value(op, real_value(type, first), real_value(type, second)));
  };
  auto add_one = [&](Bits first) { add(first, random_operand(type, random)); };

  std::vector<Bits> edges = edge_values(type);
  for (Bits first : edges)
    for (Bits second : std::span(edges).first(info(op).arity == 2 ? edges.size() : 1))
      add(first, second);
  if (is_short_float(type)) {
    for (Bits each = 0; each <= 0xffff; ++each) add_one(each);
  } else {
    for (double point : hard_points(type))
      for (double signed_point : {point, -point})
        for (int step = -2; step <= 2; ++step)
          add_one(wrap(type, cast_bits(type, f64, to_bits(signed_point)) + step));
    for (int n = -1100; n <= 1100; ++n) {
      add(cast_bits(type, i64, n), cast_bits(type, i64, n % 7));
      add_one(cast_bits(type, f64, to_bits(std::ldexp(1, n))));
      add_one(cast_bits(type, i64, 1) + n);
    }
    for (int i = 0; i < 20'000; ++i) add_one(random_operand(type, random));
    // Most powers of random operands overflow or vanish. These have bases in (0, 4), and do not.
    for (int i = 0; op == Op::Pow && i < 20'000; ++i) {
      double base = double(random() >> 11) * 0x1p-51;
      double exponent = double(int64_t(random())) * 0x1p-63 * (i % 2 ? 16 : 126 / std::log2(base));
      add(cast_bits(type, f64, to_bits(base)), cast_bits(type, f64, to_bits(exponent)));
    }
  }
  while (x.size() % max_lanes != 0) add_one(random_operand(type, random));
}

double Samples::ulps_off(size_t index, Bits result, bool flushes) const {
  if (!flushes) return ir::ulps_off(type, result, truths[index]);
  return is_f32_subnormal(real_value(type, x[index]))
             ? 0
             : flushed_ulps_off(type, result, truths[index]);
}

void count_encodings(uint32_t first, std::vector<float> &x) {
  for (float &each : x) each = from_bits<float>(first++);
}

double worst_in_run(Op op, uint32_t first, const std::vector<float> &results, bool flushes,
                    double record) {
  for (uint32_t i = 0; i < results.size(); ++i) {
    float x = from_bits<float>(first + i), got = results[i];
    if (flushes && is_f32_subnormal(x)) continue;
    double estimate = in_f64(op, x);
    if (std::isnan(got) ? std::isnan(estimate) : to_bits(got) == to_bits(float(estimate))) continue;
    if (flushes && got == 0 && is_f32_subnormal(estimate)) continue;
    double power = from_bits<double>(to_bits(estimate) & to_bits(infinity));
    if (std::abs(got - estimate) < record * 0x1p-23 * std::clamp(power, 0x1p-126, 0x1p127))
      continue;
    Truth truth = true_value(op, x, 0);
    record = std::max(record, (flushes ? flushed_ulps_off : ulps_off)(f32, to_bits(got), truth));
  }
  return record;
}

} // namespace heddle::ir
