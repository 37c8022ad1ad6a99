// The inexact functions as a user meets them. unittests/Arithmetic measures their errors.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"

#include <cmath>
#include <numbers>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Math);

using testing::DoubleEq;
using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;

Function mapping(DType type, Value (*formula)(Operand)) {
  IRBuilder b("map");
  Value n = b.size_var("n");
  Buffer X = b.input("X", type, {n}), Y = b.output("Y", type, {n});
  b.for_range(0, n, Loop::Vectorize, [&](Value i) { Y[i] = formula(X[i]); });
  return b.finish();
}

TEST_P(Math, EachFunctionIsTheOneOfItsName) {
  IRBuilder b("names");
  Value x = b.scalar("x", f64);
  const double v = 0.625;
#define BOTH(f)                                                                                    \
  {                                                                                                \
    f(x), std::f(v)                                                                                \
  }
  const std::pair<Value, double> cases[] = {BOTH(exp),
                                            BOTH(exp2),
                                            BOTH(expm1),
                                            BOTH(log),
                                            BOTH(log2),
                                            BOTH(log10),
                                            BOTH(log1p),
                                            BOTH(cbrt),
                                            BOTH(sin),
                                            BOTH(cos),
                                            BOTH(tan),
                                            BOTH(asin),
                                            BOTH(acos),
                                            BOTH(atan),
                                            BOTH(sinh),
                                            BOTH(cosh),
                                            BOTH(tanh),
                                            BOTH(asinh),
                                            BOTH(atanh),
                                            BOTH(erf),
                                            BOTH(erfc),
                                            {acosh(x + 1), std::acosh(v + 1)},
                                            {exp10(x), std::pow(10, v)},
                                            {rsqrt(x), 1 / std::sqrt(v)},
                                            {atan2(x, 2), std::atan2(v, 2)},
                                            {hypot(x, 2), std::hypot(v, 2)},
                                            {sigmoid(x), 1 / (1 + std::exp(-v))},
                                            {clamp_min(x, 1), 1},
                                            {clamp_max(x, 1), v}};
#undef BOTH
  Buffer out = b.output("out", f64, {std::size(cases)});
  for (size_t k = 0; k < std::size(cases); ++k) out[k] = cases[k].first;
  std::vector<double> got(std::size(cases));
  compiled(b)(v, got);
  for (size_t k = 0; k < got.size(); ++k) EXPECT_NEAR(got[k], cases[k].second, 1e-14) << k;
}

TEST_P(Math, SineKeepsTinyArgumentsAndReducesHugeOnes) {
  std::vector<float> x = {-0.0f, 1e-40f, 3.14159f, 3e8f, 1e9f}, y(5);
  Staged(mapping(f32, sin), device())(x, y);
  EXPECT_THAT(y, ElementsAre(0, FloatEq(9.99995e-41f), FloatEq(2.5351816e-6f),
                             FloatEq(-0.43955205f), FloatEq(0.54584345f)));
  EXPECT_TRUE(std::signbit(y[0]));
}

TEST_P(Math, AVectorPowStaysInsideItsArrays) {
  Staged kernel(mapping(f64, [](Operand x) { return pow(x, 1.5) + 1; }), device());
  Guarded x(std::vector<double>{1, 4, 9, 16, 25, 36, 49});
  std::vector<double> y(9, -1);
  kernel(x.span(), std::span(y).subspan(1, 7));
  EXPECT_THAT(y, ElementsAre(-1, DoubleEq(2), DoubleEq(9), DoubleEq(28), DoubleEq(65),
                             DoubleEq(126), DoubleEq(217), DoubleEq(344), -1));
}

TEST_P(Math, ExpTakesThe16BitFloats) {
  auto exponentials = [&]<class T>(T) {
    std::vector<T> x = {T(0), T(1), T(-10), T(12)}, y(4);
    Staged(mapping(dtype_of<T>, exp), device())(x, y);
    return std::vector<float>(y.begin(), y.end());
  };
  EXPECT_THAT(exponentials(float16()), ElementsAre(1, 2.71875, 0x2FA * 0x1p-24, INFINITY));
  EXPECT_THAT(exponentials(bfloat16()), ElementsAre(1, 2.71875, 0x1.7cp-15, 162816));
}

TEST_P(Math, AWholePowerOfANegativeNumberHasItsSign) {
  for (bool fast_math : {false, true}) {
    auto powers = [&](Value (*formula)(Operand)) {
      std::vector<float> x = {-1, -3}, y(2);
      Staged(mapping(f32, formula), device(), {.fast_math = fast_math})(x, y);
      return y;
    };
    EXPECT_THAT(powers([](Operand x) { return pow(x, 2); }), ElementsAre(1, FloatNear(9, 1e-5)));
    EXPECT_THAT(powers([](Operand x) { return pow(x, 3); }), ElementsAre(-1, FloatNear(-27, 2e-5)));
  }
}

TEST_P(Math, AConstantExponentMayBeTinyOrHuge) {
  auto formula = [](Operand x) { return pow(x, 1e-4) + pow(-x, 1e30); };
  std::vector<double> x = {0, 1}, y(2);
  Staged(mapping(f64, formula), device())(x, y);
  EXPECT_THAT(y, ElementsAre(0, 2));
}

TEST_P(Math, FastMathDoesNotMixAFunctionWithTheArithmeticAroundIt) {
  auto formula = [](Operand x) {
    return exp2(x + 3) * 0.125 + log(exp(x * 2) * 4) + tanh(x + 1) * 3 + erf(x - 1) / 5;
  };
  std::vector<float> x = {-2.3f, -0.6f, 0.1f, 0.7f, 3.4f}, y(5);
  Staged(mapping(f32, formula), device(), {.fast_math = true})(x, y);
  for (size_t i = 0; i < x.size(); ++i) {
    double v = x[i];
    EXPECT_NEAR(y[i],
                std::exp2(v) + 2 * v + std::log(4) + std::tanh(v + 1) * 3 + std::erf(v - 1) / 5,
                2e-5);
  }
}

TEST_P(Math, FastMathKeepsTheStepsOfAFunctionInOrder) {
  auto fast = [&](Value (*formula)(Operand), std::vector<float> x) {
    std::vector<float> y(x.size());
    Staged(mapping(f32, formula), device(), {.fast_math = true})(x, y);
    return y;
  };
  EXPECT_THAT(fast([](Operand x) { return ldexp(x, 200); }, {0x1p-100f, 0}),
              ElementsAre(0x1p100f, 0));
  EXPECT_THAT(fast([](Operand x) { return ldexp(x, -200); }, {0x1p100f}), ElementsAre(0x1p-100f));
  EXPECT_THAT(fast(rsqrt, {0, -0.0f, INFINITY}), ElementsAre(INFINITY, -INFINITY, 0));
  EXPECT_THAT(fast([](Operand x) { return exp(x - 1e6f); }, {1000001}),
              ElementsAre(FloatNear(std::numbers::e_v<float>, 1e-5)));
}

TEST_P(Math, AConstantOperandGivesWhatALoadedOneDoes) {
  IRBuilder b("both");
  Buffer X = b.input("X", f32, {16}), Y = b.output("Y", f32, {16}), Z = b.output("Z", f32, {16});
  std::vector<float> x, of_loads(16), of_constants(16);
  for (int i = 0; i < 16; ++i) {
    Y[i] = asin(X[i]);
    Z[i] = asin(constant(f32, x.emplace_back(0.51f + 0.03f * float(i))));
  }
  compiled(b)(x, of_loads, of_constants);
  EXPECT_EQ(of_constants, of_loads);
}

} // namespace
} // namespace heddle
