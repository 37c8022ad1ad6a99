#include "Analysis/Linear.h"

#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "RandomExprs.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

std::string normal(const Expr &e) { return to_string(Linear::of(e).build()); }

TEST(Linear, CollectsTerms) {
  Expr x = make_variable("x", i32), y = make_variable("y", i32);
  EXPECT_EQ(normal((x + 1) * 4 - (x << 1) + y), "add(add(mul(x, 2), y), 4)");
  EXPECT_EQ(normal(x + y - x), "y");
  EXPECT_EQ(normal(-(x - 3)), "sub(3, x)");
  EXPECT_EQ(normal((x + 1) * y), "mul(add(x, 1), y)");
}

TEST(Linear, WrapsAsItsTypeDoes) {
  Expr x = make_variable("x", u8);
  EXPECT_EQ(normal(x * 16 * 16 + 1), "1");
  EXPECT_EQ(normal(x * 255), "neg(x)");
  EXPECT_FALSE(is_linear_step(x << 8));
}

TEST(Linear, JoinsTheUniformAndLinearTermsOfAVector) {
  Expr v = make_variable("v", {i64, 4}), n = make_variable("n", i64);
  Expr sum = Linear::of(v + n + ramp(n, index_constant(2), 4) + 1).build();
  ASSERT_TRUE(sum.is(Op::Add));
  EXPECT_TRUE(sum[0].is(Op::Ramp));
  EXPECT_EQ(sum[1], v);
}

TEST(Linear, LooksOnlySoFarIntoSharedSums) {
  Expr e = make_variable("x", i64);
  for (int round = 0; round < 200; ++round) e = e + e;
  EXPECT_LE(Linear::of(e).terms.size(), 17U);
}

TEST(Linear, DifferencesCancelOnlyWhereNothingWraps) {
  Ranges ranges{Interface()};
  Expr any = make_variable("any", i32), most = make_variable("most", i32);
  ranges.declare(most, {0, INT32_MAX - 4});
  EXPECT_TRUE(range_of_difference(most + 4, most, ranges).within({4, 4}));
  EXPECT_TRUE(range_of_difference(most + 5, most, ranges).low < 0);
  EXPECT_TRUE(range_of_difference(any + 1, any, ranges).low < 0);
}

TEST(Linear, AgreesWithRandomExpressions) {
  int regrouped = 0, narrowed = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Ranges ranges{Interface()};
    RandomExprs random(seed, ranges);
    Type type = random.any_type();
    Expr a = random.make(type, 3), term = random.make(type, 1);
    Expr b = seed % 2 ? a + term : term;
    Expr rebuilt = Linear::of(a).build();
    Range gap = range_of_difference(a, b, ranges), x = ranges.of(a), y = ranges.of(b);
    regrouped += rebuilt != a;
    narrowed += gap.high - gap.low < (x.high - x.low) + (y.high - y.low);
    for (int round = 0; round < 6; ++round) {
      random.draw();
      ASSERT_EQ(random.values(rebuilt), random.values(a)) << "seed " << seed;
      for (int lane = 0; lane < type.lanes; ++lane) {
        WideInt difference = whole_number(type.element, random.values(a)[lane]) -
                             whole_number(type.element, random.values(b)[lane]);
        ASSERT_TRUE((Range{difference, difference}.within(gap))) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(regrouped, 500);
  EXPECT_GT(narrowed, 200);
}

} // namespace
} // namespace heddle::ir
