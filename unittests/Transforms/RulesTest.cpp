// Tries each rule of the simplifier's own list: on all values at 8 bits, and on edge values at the
// other widths.
#include "EdgeValues.h"
#include "Support/Text.h"
#include "Transforms/Trial.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

using Values = Trial::Values;

/// Calls `check` for each rule and each type that it takes, and wants each rule to have had a case.
template <class Check> void for_each_trial(std::span<const Rule> rules, const Check &check) {
  for (const Rule &rule : rules) {
    int64_t cases = 0;
    for (DType type : all_dtypes) {
      if (!contains(rule.types, type)) continue;
      if (rules.data() == fast_math_rules().data() && is_short_float(type)) continue;
      SCOPED_TRACE(concat(rule.before, " => ", rule.after, " on ", type));
      Trial trial(rule, type);
      check(trial, type);
      cases += trial.cases;
    }
    EXPECT_GT(cases, 0) << rule.before;
  }
}

/// With the floats next to each square, where a bound on a root is decided.
Values with_squares(DType type) {
  Values values = edge_values(type);
  for (Bits root : edge_values(type))
    for (int step = -3; step <= 3; ++step)
      values.push_back(wrap(type, evaluate(Op::Mul, {type, type, type}, root, root) + step));
  return values;
}

TEST(Rules, ExactOnesKeepEveryBit) {
  for_each_trial(exact_rules(), [](Trial &trial, DType type) {
    if (is_integer(type) && bits(type) == 8)
      EXPECT_EQ(trial.counterexample_of_bytes(), "");
    else
      EXPECT_EQ(trial.counterexample(edge_values(type), same_value), "");
  });
}

TEST(Rules, BoundsOnRootsAreExactToTheLastBit) {
  std::vector<Rule> rules;
  for (const Rule &rule : exact_rules())
    if (rule.before.find("sqrt") != std::string_view::npos) rules.push_back(rule);
  ASSERT_FALSE(rules.empty());
  for_each_trial(rules, [](Trial &trial, DType type) {
    Values values = with_squares(type);
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    EXPECT_EQ(trial.counterexample(values, same_value), "");
  });
}

TEST(Rules, FastMathOnesOnlyRoundDifferently) {
  auto is_close = [](DType type, Bits a, Bits b) {
    double x = real_value(type, a), y = real_value(type, b);
    return same_value(type, a, b) || std::abs(x - y) <= 1e-4 + 1e-6 * std::abs(x);
  };
  for_each_trial(fast_math_rules(), [&](Trial &trial, DType type) {
    // Sums of large numbers cancel differently, but zeros, infinities and NaNs must come through.
    Values values = edge_values(type);
    std::erase_if(values, [&](Bits value) {
      double size = std::abs(real_value(type, value));
      return std::isfinite(size) && size != 0 && (size < 0.01 || size > 256);
    });
    EXPECT_EQ(trial.counterexample(values, is_close), "");
  });
}

TEST(Rules, EachAppliesToScalarsAndVectors) {
  for (bool fast_math : {false, true})
    for_each_trial(fast_math ? fast_math_rules() : exact_rules(), [&](Trial &trial, DType type) {
      Values constants;
      for (int64_t number : {4, 5}) constants.push_back(cast_bits(type, i64, number));
      EXPECT_EQ(trial.misfire(constants, 1, fast_math), "");
      EXPECT_EQ(trial.misfire(constants, 8, fast_math), "");
    });
}

TEST(Rules, OpsThatAreCalledCommutativeAre) {
  for (const OpInfo &op : all_ops())
    for (DType type : all_dtypes) {
      if (!is_commutative(op.op) || !contains(op.accepts, type)) continue;
      OpTypes types = {op.rule == TypeRule::Test ? boolean : type, type, type};
      Values values = edge_values(type);
      for (Bits a : values)
        for (Bits b : values)
          ASSERT_TRUE(
              same_value(types.result, evaluate(op.op, types, a, b), evaluate(op.op, types, b, a)))
              << op.name << " on " << to_string(type);
    }
}

} // namespace
} // namespace heddle::ir
