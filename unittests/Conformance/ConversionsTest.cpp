// Conversions between floats and integers in vector loops, for which a CPU has shortcuts.
#include "Conformance/Suite.h"

#include <cmath>
#include <limits>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Conversions);

/// NaN, the infinities, and the floats around 0 and around the limits of each integer type.
template <class Real> std::vector<Real> awkward_floats() {
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  std::vector<Real> sizes = {0, 0.5, 1.5, 2.5, infinity, std::numeric_limits<Real>::quiet_NaN()};
  for (int exponent : {7, 8, 15, 16, 31, 32, 63}) {
    Real limit = std::ldexp(Real(1), exponent);
    sizes.insert(sizes.end(), {limit - Real(1.5), limit - Real(0.5), std::nextafter(limit, Real(0)),
                               limit, std::nextafter(limit, infinity), limit + Real(0.5)});
  }
  std::vector<Real> all = sizes;
  for (Real size : sizes) all.push_back(-size);
  return all;
}

int64_t clamped(double x, DType type) {
  int size_bits = bits(type) - is_signed(type);
  double limit = std::ldexp(1, size_bits);
  return std::isnan(x) ? 0 : int64_t(std::clamp(x, is_signed(type) ? -limit : 0, limit - 1));
}

/// A shortcut tests a group of lanes at once. So each awkward value stands alone among ordinary
/// ones, in a lane that differs from its predecessor's.
template <class Real> void expect_clamped(const Device &device, bool rounds) {
  constexpr int64_t spacing = 65;
  const std::vector<DType> types = {i8, u8, i16, u16, i32, u32};
  std::vector<Real> x;
  for (Real awkward : awkward_floats<Real>()) {
    for (int k = 1; k < spacing; ++k) x.push_back(Real(k - 30) * Real(1.25));
    x.push_back(awkward);
  }

  IRBuilder b("convert");
  int64_t n = std::ssize(x);
  Buffer X = b.input("X", dtype_of<Real>, {n}), out = b.output("out", i32, {std::ssize(types), n});
  for (int row = 0; row < std::ssize(types); ++row)
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      out(row, i) = cast(i32, cast(types[row], rounds ? round(X[i]) : Value(X[i])));
    });
  Ints got(types.size() * n);
  Staged(b.finish(), device)(x, TensorView::wrap(got, {std::ssize(types), n}));
  for (int64_t at = 0; at < std::ssize(got); ++at)
    if (double real = x[at % n];
        got[at] != int32_t(clamped(rounds ? std::nearbyint(real) : real, types[at / n])))
      FAIL() << real << " as " << to_string(types[at / n]) << " gives " << got[at];
}

TEST_P(Conversions, ACastClampsOneLaneAmongOrdinaryOnes) {
  expect_clamped<float>(device(), false);
  expect_clamped<double>(device(), false);
}

TEST_P(Conversions, ARoundedCastTiesToEvenAndClamps) {
  expect_clamped<float>(device(), true);
  expect_clamped<double>(device(), true);
}

TEST_P(Conversions, AShortFloatIsRoundedAndCast) {
  for (DType type : {f16, bf16}) {
    IRBuilder b("convert");
    Buffer X = b.input("X", f32, {256}), out = b.output("out", i8, {256});
    b.for_range(0, 256, Loop::Vectorize,
                [&](Value i) { out[i] = cast(i8, round(cast(type, X[i]))); });
    std::vector<float> x;
    std::vector<int8_t> got(256), want;
    for (int i = -128; i < 128; ++i) {
      x.push_back(float(i) * (i % 8 == 0 ? 4 : 0.25f));
      want.push_back(int8_t(clamped(std::nearbyint(x.back()), i8)));
    }
    compiled(b)(x, got);
    EXPECT_EQ(got, want) << to_string(type);
  }
}

// Up to 2^22 a CPU multiplies by a float reciprocal, whose error is greatest for the greatest
// dividends. It would show beside a multiple of the divisor.
TEST_P(Conversions, ASmallIntegerIsDividedExactly) {
  const Ints divisors = {3, 7, 41, 255, 1000, 65'535, (1 << 22) - 1};
  for (int limit : {1 << 22, 1 << 24}) {
    Ints x = {0, limit, -limit};
    for (int divisor : divisors)
      for (int steps : {1, limit / divisor / 2, limit / divisor - 1, limit / divisor})
        for (int beside : {-1, 0, 1})
          x.insert(x.end(), {steps * divisor + beside, -steps * divisor - beside});

    IRBuilder b("divide");
    int64_t n = std::ssize(x), rows = std::ssize(divisors);
    Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {rows, 3, n});
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      Value small = clamp(X[i], -limit, limit);
      for (int row = 0; row < rows; ++row) {
        out(row, 0, i) = small / divisors[row];
        out(row, 1, i) = small % divisors[row];
        out(row, 2, i) = cast(i32, cast(u32, max(small, 0)) / divisors[row]);
      }
    });
    Ints got(rows * 3 * n), want;
    for (int &each : x) each = std::clamp(each, -limit, limit);
    for (int divisor : divisors) {
      for (int each : x) want.push_back(each / divisor);
      for (int each : x) want.push_back(each % divisor);
      for (int each : x) want.push_back(std::max(each, 0) / divisor);
    }
    compiled(b)(x, TensorView::wrap(got, {rows, 3, n}));
    EXPECT_EQ(got, want) << "up to " << limit;
  }
}

} // namespace
} // namespace heddle
