// Holds each inexact row of the op table to its bound, and each device to one answer for an input.
#include "Arithmetic/Reference.h"
#include "EdgeValues.h"
#include "IR/OpTable.h"
#include "Staged.h"
#include "Support/Chip.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

#include <random>

namespace heddle::ir {
namespace {

template <class T> std::vector<T> powers_of_two() {
  std::vector<T> powers;
  using Limits = std::numeric_limits<T>;
  for (int e = Limits::min_exponent - Limits::digits; e < Limits::max_exponent; ++e)
    powers.push_back(std::ldexp(T(1), e));
  return powers;
}

/// The hard points, then samples of all encodings and of the numbers near 1, in whole vectors.
template <class T> std::vector<T> inputs() {
  std::vector<T> all;
  for (Bits edge : edge_values(dtype_of<T>)) all.push_back(from_bits<T>(edge));
  // Where a reduction of the argument changes its course.
  for (T power : powers_of_two<T>())
    for (T point : {power, power * T(1.5)})
      for (int step : {-1, 0, 1}) all.push_back(from_bits<T>(to_bits(point) + step));
  for (int step = -500; step <= 500; ++step) all.push_back(from_bits<T>(to_bits(T(1)) + step));
  std::mt19937_64 random(1);
  while (all.size() < 1 << 15) {
    Bits any = random(), near = to_bits(T(0.5)) + any % (to_bits(T(2)) - to_bits(T(0.5)));
    all.push_back(from_bits<T>(all.size() % 2 ? any : near));
  }
  return all;
}

class Inexact : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    const std::string &name = GetParam();
    if (name.starts_with("cpu") && !Chip::of(Target::parse(name)).runs_on(Chip::of(Target::host())))
      GTEST_SKIP() << "this machine cannot run code for " << name;
  }

  /// Runs statements that read X and write Y.
  template <class T> std::vector<T> run(const std::string &body, const std::vector<T> &x) const {
    std::string array = concat(": ", dtype_of<T>, '[', x.size(), "]\n");
    Function function =
        parse(concat("heddle 1\nfunction f {\ninput X", array, "output Y", array, body, "}\n"));
    std::vector<T> y(x.size());
    Staged(function, Device::open(GetParam()))(x, y);
    return y;
  }

  template <class T> std::vector<T> apply(Op op, const std::vector<T> &x, int lanes) const {
    std::string at = lanes == 1 ? "i" : concat("ramp<i64x", lanes, ">(i, 1)");
    return run(concat("for i in 0..", x.size(), " step ", lanes, " {\nload x = X[", at,
                      "]\nstore Y[", at, "] = ", info(op).name, "(x)\n}\n"),
               x);
  }

  template <class T> void expect_within_bound(Op op) const {
    DType type = dtype_of<T>;
    std::vector<T> x = inputs<T>(), y = apply(op, x, 1);
    for (size_t i = 0; i < x.size(); ++i) {
      Typed operand{type, to_bits(x[i])};
      ASSERT_LE(ulps_off(op, {type, to_bits(y[i])}, {&operand, 1}), info(op).ulps)
          << concat(info(op).name, " of ", type, ' ', number_text(type, operand.bits));
    }
  }

  template <class T> void expect_one_answer(Op op) const {
    DType type = dtype_of<T>;
    std::vector<T> x = inputs<T>(), scalar = apply(op, x, 1);
    for (int lanes = 2; lanes <= max_lanes; lanes *= 2) {
      std::vector<T> vector = apply(op, x, lanes);
      for (size_t i = 0; i < x.size(); ++i)
        ASSERT_TRUE(same_value(type, to_bits(vector[i]), to_bits(scalar[i]))) << concat(
            info(op).name, " of ", Type(type, lanes), ' ', number_text(type, to_bits(x[i])));
    }
  }

  template <class T> void expect_exact_logarithms() const {
    using Limits = std::numeric_limits<T>;
    T exponent = Limits::min_exponent - Limits::digits;
    for (T y : apply(Op::Log2, powers_of_two<T>(), 1)) ASSERT_EQ(to_bits(y), to_bits(exponent++));
    EXPECT_EQ(exponent, Limits::max_exponent);

    T inf = Limits::infinity();
    std::vector<T> y = apply<T>(
        Op::Log2, {0, -T(0), inf, -inf, -1, -Limits::denorm_min(), Limits::quiet_NaN()}, 1);
    EXPECT_EQ(std::vector(y.begin(), y.begin() + 3), (std::vector{-inf, -inf, inf}));
    for (T undefined : std::span(y).subspan(3)) EXPECT_TRUE(std::isnan(undefined));
  }
};

TEST_P(Inexact, StaysWithinItsBound) {
  for (const OpInfo &row : all_ops()) {
    if (row.is_exact()) continue;
    expect_within_bound<float>(row.op);
    expect_within_bound<double>(row.op);
  }
}

TEST_P(Inexact, GivesTheSameBitsAtAnyNumberOfLanes) {
  if (Chip::of(Device::open(GetParam()).target()).is_gpu()) GTEST_SKIP() << "a GPU has no vectors";
  for (const OpInfo &row : all_ops()) {
    if (row.is_exact()) continue;
    expect_one_answer<float>(row.op);
    expect_one_answer<double>(row.op);
  }
}

TEST_P(Inexact, Log2HasExactPowersAndTheSpecialValuesOfC) {
  expect_exact_logarithms<float>();
  expect_exact_logarithms<double>();
}

std::string name_of(const testing::TestParamInfo<std::string> &test) {
  std::string name = test.param;
  std::ranges::replace_if(name, [](char c) { return !isalnum(c); }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Arithmetic, Inexact,
                         testing::Values("check", "cpu:x86-64", "cpu:x86-64-v2", "cpu:x86-64-v3",
                                         "cpu:x86-64-v4"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(GpuArithmetic, Inexact, testing::ValuesIn(gpu_names()), name_of);

} // namespace
} // namespace heddle::ir
