#include "Analysis/Intervals.h"

#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "IR/Walk.h"
#include "RandomExprs.h"
#include "Support/Text.h"

#include <gmock/gmock.h>

namespace heddle::ir {
namespace {

class IntervalOf : public testing::Test {
protected:
  IntervalOf() {
    ranges.declare(n, {0, 1 << 30});
    count(i, index_constant(0), n, 1);
  }

  void count(const Expr &variable, const Expr &begin, const Expr &end, int64_t step) {
    ranges.declare(Stmt(For{variable, begin, end, index_constant(step)}, {}));
    comparisons.assume(Counter{variable, begin, end, index_constant(step)});
  }

  std::string bounds(const Expr &e) {
    Interval x =
        Intervals(comparisons, ranges, [&](const Expr &v) { return v == n || v == k; }).of(e);
    return concat(x.low ? to_string(x.low) : "?", " to ", x.high ? to_string(x.high) : "?",
                  constant_int(x.premise) == 1 ? "" : concat(" if ", x.premise),
                  x.is_tight ? ", tight" : "");
  }

  Expr n = make_variable("n", i64), k = make_variable("k", i64), i = make_variable("i", i64);
  Expr loaded = make_variable("loaded", i64);
  Ranges ranges{Interface()};
  Comparisons comparisons;
};

TEST_F(IntervalOf, ACounterEndsAtItsLastValue) {
  EXPECT_EQ(bounds(i * 2), "0 to mul(sub(n, 1), 2), tight");
  Expr j = make_variable("j", i64);
  count(j, index_constant(1), index_constant(10), 4);
  EXPECT_EQ(bounds(j), "1 to 9, tight");
  count(j, index_constant(10), index_constant(0), -4);
  EXPECT_EQ(bounds(j), "2 to 10, tight");
}

TEST_F(IntervalOf, ASumThatMayWrapHasAPremise) {
  EXPECT_THAT(bounds(i + k), testing::StartsWith("k to add(sub(n, 1), k) if le(cast<u64>(add(k, "));
}

TEST_F(IntervalOf, TwoUsesOfOneCounterAreNotTight) {
  EXPECT_EQ(bounds(i + (5 - i)), "sub(5, sub(n, 1)) to add(sub(n, 1), 5)");
}

TEST_F(IntervalOf, DataIsBoundedOnlyByWhatIsDoneToIt) {
  EXPECT_EQ(bounds(loaded), "? to ?");
  EXPECT_EQ(bounds(loaded & k), "0 to k if le(0, k)");
  EXPECT_EQ(bounds(min(loaded, n)), "? to n");
  comparisons.assume(le(k, loaded) & lt(loaded, n));
  EXPECT_EQ(bounds(loaded), "k to add(n, -1)");
}

TEST_F(IntervalOf, AnArmOfASelectIsBoundedByItsCondition) {
  Expr limit = index_constant(10);
  EXPECT_THAT(bounds(select(lt(i, limit), i, index_constant(0))),
              testing::StartsWith("0 to max(min(sub(n, 1), 9), 0)"));
}

/// Each variable that is not known lies between two that are. The bounds then hold wherever those
/// comparisons and the premise do.
TEST(Intervals, HoldWhereverTheirPremiseDoes) {
  int tested = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    Ranges ranges{Interface()};
    RandomExprs random(seed, ranges);
    Expr e = random.make(random.any_integer(), 1 + int(seed % 3));
    Exprs unknown, assumed;
    ExprWalker([&, count = 0](const Expr &x) mutable {
      if (is_variable(x) && !x.type().is_vector() && is_integer(x.dtype()) && count++ % 2 == 0)
        unknown.push_back(x);
    }).visit(e);
    Comparisons comparisons;
    for (const Expr &x : unknown)
      for (bool is_low : {true, false}) {
        Expr limit = random.make(x.type(), 0);
        assumed.push_back(
            fold(seed % 2 ? Op::Lt : Op::Le, is_low ? Exprs{limit, x} : Exprs{x, limit}));
        comparisons.assume(assumed.back());
      }
    Interval bounds = Intervals(comparisons, ranges, [&](const Expr &x) {
                        return std::ranges::count(unknown, x) == 0;
                      }).of(e);
    assumed.push_back(bounds.premise);

    for (int draw = 0; draw < 40; ++draw) {
      random.draw();
      auto value = [&](const Expr &x) { return whole_number(x.dtype(), random.values(x)[0]); };
      if (!std::ranges::all_of(assumed, value)) continue;
      tested += !unknown.empty() && (bounds.low || bounds.high);
      ASSERT_TRUE(!bounds.low || value(bounds.low) <= value(e)) << seed << ": " << to_string(e);
      ASSERT_TRUE(!bounds.high || value(e) <= value(bounds.high)) << seed << ": " << to_string(e);
    }
  }
  EXPECT_GT(tested, 3000);
}

} // namespace
} // namespace heddle::ir
