// Reducers that record the position of a term. A CPU's lanes number them anew, in 32 bits.
#include "Conformance/Suite.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Positions);

constexpr int64_t far_origin = (int64_t(1) << 40) - 5;

TEST_P(Positions, AreTheFirstOfEqualTermsFromAnyOrigin) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("argmax");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n}), out = b.output("out", i64, {1});
    out[0] = b.reduce(Reducer::argmax(f32), far_origin, far_origin + n, kind,
                      [&](Value i) { return Values{X[i - far_origin], i}; })[1];
    Staged kernel = compiled(b);
    for (int64_t count : extents(kind))
      for (int64_t first : {int64_t(0), count / 2, count - 1})
        for (float best : {-INFINITY, 1.0F, NAN}) {
          std::vector<float> x(count, -INFINITY);
          for (int64_t i = std::max<int64_t>(first, 0); i < count; ++i) x[i] = best;
          Longs got(1);
          kernel(x, got);
          int64_t wanted = count == 0 ? INT64_MAX : far_origin + (best == -INFINITY ? 0 : first);
          ASSERT_EQ(got[0], wanted) << to_string(kind) << ", n = " << count << ", best = " << best;
        }
  }
}

TEST_P(Positions, KeepTheirValuesWhereTheCombinerComputesWithThem) {
  IRBuilder b("nearest");
  Buffer out = b.output("out", i64, {1});
  Reducer nearest{{constant(i64, 0)}, [](const Values &x, const Values &y) {
                    return Values{select(abs(x[0] * 4 - 4001) < abs(y[0] * 4 - 4001), x[0], y[0])};
                  }};
  out[0] = b.reduce(nearest, 900, 1200, Loop::Vectorize, [&](Value i) { return Values{i}; })[0];
  Longs got(1);
  compiled(b)(got);
  EXPECT_EQ(got[0], 1000);
}

TEST_P(Positions, ReachPastTheFirstSegment) {
  if (GetParam() != "cpu") GTEST_SKIP() << "a billion terms take too long to try on each device";
  IRBuilder b("far");
  Value count = b.scalar("count", i64), place = b.scalar("place", i32);
  Buffer out = b.output("out", i64, {1});
  out[0] = b.reduce(Reducer::argmax(i32), 0, count, Loop::Parallel | Loop::Vectorize,
                    [&](Value i) { return Values{min(cast(i32, i), place), i}; })[1];
  Longs got(1);
  compiled(b)((int64_t(1) << 30) + 1000, (1 << 30) + 77, got);
  EXPECT_EQ(got[0], (1 << 30) + 77);
}

} // namespace
} // namespace heddle
