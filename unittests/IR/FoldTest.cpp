#include "IR/Fold.h"
#include "Errors.h"
#include "IR/Evaluate.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Text/Print.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

const Expr n = make_variable("n", i64);
const Expr x = make_variable("x", f32);
const Expr p = make_variable("p", boolean);

TEST(Fold, EvaluatesConstants) {
  EXPECT_EQ(constant_int((index_constant(7) * 6 - 2) / 5), 8);
  EXPECT_EQ(constant_int(int_constant(u8, 200) + 100), 44);
  EXPECT_EQ(to_string(float_constant(f32, 0.1) * float_constant({f32, 4}, 2)),
            "broadcast<f32x4>(0.2)");
}

TEST(Fold, AnIdentityGivesTheSameNode) {
  for (const Expr &e : {n + 0, 0 + n, n - 0, 1 * n, n / 1, n & -1, n | 0, n ^ 0, n << 0, ~~n,
                        cast(i64, n), fold(Op::Floor, {n}), select(bool_constant(true), n, -n)})
    EXPECT_TRUE(e == n) << to_string(e);
  EXPECT_EQ(constant_int(n * 0), 0);
  EXPECT_EQ(constant_int(p | 1), 1);
  EXPECT_TRUE((p & 1) == p);
}

TEST(Fold, LeavesFloatArithmeticOnVariables) {
  EXPECT_EQ(to_string(x * 1 + 0), "add(mul(x, 1), 0)");
  EXPECT_EQ(to_string(x * 0), "mul(x, 0)");
  EXPECT_EQ(to_string(eq(x, x)), "eq(x, x)");
}

TEST(Fold, KeepsVectorsUniformOrLinear) {
  Expr index = ramp(n, index_constant(1), 8);
  EXPECT_EQ(to_string(broadcast(x, 8) * x), "broadcast<f32x8>(mul(x, x))");
  EXPECT_EQ(to_string(index * 3 + n), "ramp<i64x8>(add(mul(n, 3), n), 3)");
  EXPECT_EQ(to_string(index - ramp(index_constant(0), index_constant(1), 8)),
            "broadcast<i64x8>(n)");
  EXPECT_EQ(to_string(cast(i32, index)), "ramp<i32x8>(cast<i32>(n), 1)");
  // The narrow ramp may wrap between two lanes.
  EXPECT_TRUE(cast(i64, cast(i32, index)).is(Op::Cast));
}

TEST(Fold, SkipsAReductionOfEqualLanesOnlyIfRepeatsChangeNothing) {
  EXPECT_TRUE(reduce_lanes(Op::Max, broadcast(n, 4)) == n);
  EXPECT_TRUE(reduce_lanes(Op::Add, broadcast(n, 4)).is(Op::ReduceAdd));
  EXPECT_TRUE(reduce_lanes(Op::Add, n) == n);
}

TEST(Fold, RefoldTakesOperandsOfOtherLanes) {
  EXPECT_EQ(to_string(refold(cast(f64, x), {make_variable("v", {f32, 4})})), "cast<f64x4>(v)");
}

TEST(Fold, AnIllTypedOperationIsOurBug) {
  EXPECT_EQ(error_of([] { n + x; }), "error: a bug in Heddle: operand 2 of add is f32, not i64");
}

/// Folds nothing. Every variable holds `input`.
Bits lane_of(const Expr &e, int lane, Bits input) {
  if (is_constant(e)) return e.bits();
  if (is_variable(e)) return wrap(e.dtype(), input);
  Bits in[3] = {};
  for (size_t i = 0; i < e.operands().size(); ++i) in[i] = lane_of(e[i], lane, input);
  if (e.is(Op::Broadcast)) return in[0];
  if (e.is(Op::Ramp)) return wrap(e.dtype(), in[0] + lane * in[1]);
  return evaluate(e.op(), types_of(e), in[0], in[1], in[2]);
}

/// Vectors of each shape that the folder looks for.
Exprs shapes(DType type) {
  Expr k = make_variable("k", type);
  Exprs all = {make_variable("v", {type, 4}), broadcast(k, 4)};
  all.push_back(~all[0]);
  for (int value : {0, 1, -1, 3, 8}) all.push_back(int_constant({type, 4}, value));
  if (type == boolean) return all;
  all.push_back(ramp(k, int_constant(type, 1), 4));
  all.push_back(ramp(int_constant(type, 100), k, 4));
  return all;
}

void expect_same_lanes(Op op, Type type, const Exprs &operands) {
  if (type_error(op, type, operands)) return;
  Expr plain = make_operation(op, type, operands), folded = refold(plain, operands);
  ASSERT_TRUE(folded.type() == type) << to_string(plain);
  for (int input : {0, 1, -1, 7, 126, -128})
    for (int lane = 0; lane < 4; ++lane)
      ASSERT_EQ(lane_of(folded, lane, input), lane_of(plain, lane, input))
          << concat(plain, " became ", folded, "; input ", input, ", lane ", lane);
}

TEST(Fold, NeverChangesALane) {
  for (DType from : {boolean, i8, u8, i64}) {
    Exprs operands = shapes(from);
    for (const OpInfo &row : all_ops())
      for (const Expr &a : operands) {
        for (DType to : all_dtypes) expect_same_lanes(row.op, {to, 4}, {a});
        if (row.arity != 2 || row.names_its_type()) continue;
        for (const Expr &b : operands) {
          Exprs pair = {a, b};
          expect_same_lanes(row.op, result_type(row.op, pair), pair);
        }
      }
  }
}

TEST(Loops, TheTripCountIsExactForAnyBoundsAndStep) {
  auto trips = [](int64_t begin, int64_t end, int64_t step) {
    return constant_bits(
        trip_count(index_constant(begin), index_constant(end), index_constant(step)));
  };
  for (int end = -7; end <= 7; ++end)
    for (int step = -3; step <= 3; ++step) {
      Bits count = 0;
      for (int i = 2; step > 0 ? i < end : step < 0 && i > end; i += step) ++count;
      EXPECT_EQ(trips(2, end, step), count) << concat("2..", end, " step ", step);
    }
  EXPECT_EQ(trips(INT64_MIN, INT64_MAX, 1), UINT64_MAX);
  EXPECT_EQ(trips(INT64_MIN, INT64_MAX, INT64_MAX), 3u);
  EXPECT_EQ(trips(INT64_MAX, INT64_MIN, INT64_MIN), 2u);
}

} // namespace
} // namespace heddle::ir
