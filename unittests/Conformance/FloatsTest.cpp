// Float arithmetic gives the same bits folded, interpreted, and in scalar and vector code.
#include "Conformance/Formula.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Floats);

constexpr double nan = NAN, inf = INFINITY;

Column floats(DType type, const std::vector<double> &numbers) { return column(type, numbers); }

TEST_P(Floats, ALiteralIsRoundedOnceToItsOperandsType) {
  auto wide = [](const Values &v) -> Values { return {v[0] + 2e50, v[1] + 0.1, v[1] + 0.1f}; };
  expect_formula(
      device(), wide, {floats(f64, {1}), floats(f64, {0})},
      {{f64, {0x4A611B0EC57E649A}}, {f64, {0x3FB999999999999A}}, {f64, {0x3FB99999A0000000}}});
  // By way of a double, this integer would round down twice.
  auto narrow = [](const Values &v) -> Values { return {v[0] + ((1LL << 60) + (1LL << 36) + 1)}; };
  expect_formula(device(), narrow, {floats(f32, {0})}, {floats(f32, {0x1.000002p60})});
}

TEST_P(Floats, Log2OfAPowerOfTwoIsExact) {
  for (DType t : {f32, f64}) {
    IRBuilder b("levels");
    Buffer X = b.input("X", t, {5}), out = b.output("out", t, {6});
    b.for_range(0, 5, Loop::Vectorize, [&](Value i) { out[i] = log2(X[i]); });
    out[5] = log2(constant(t, 256)) + 1;
    Staged kernel = compiled(b);
    auto run = [&]<class T>(T) {
      std::vector<T> x = {1, 1024, 0.125, 0, T(inf)}, y(6);
      kernel(x, y);
      EXPECT_THAT(y, testing::ElementsAre(0, 10, -3, -inf, inf, 9));
    };
    t == f32 ? run(float()) : run(double());
  }
}

TEST_P(Floats, AnInexactFunctionOfAConstantIsLeftToTheDevice) {
  IRBuilder b("chain");
  Buffer out = b.output("out", f32, {1});
  Value x = log2(constant(f32, 8));
  EXPECT_FALSE(x.as_float());
  auto lengthen = [&] {
    for (int i = 0; i < 100; ++i) x = x + 1;
  };
  lengthen();
  out[0] = x;
  EXPECT_THAT(error_of(lengthen), HasSubstr("more than 128 long; start it from a b.var"));
  std::vector<float> y(1);
  compiled(b)(y);
  EXPECT_EQ(y[0], 103);
}

TEST_P(Floats, MinAndMaxDoNotDependOnTheOrderOfTheirOperands) {
  auto formula = [](const Values &v) -> Values {
    return {max(v[0], v[1]), min(v[0], v[1]), fmax(v[0], v[1]), fmin(v[0], v[1])};
  };
  for (DType t : {f32, f64})
    expect_formula(device(), formula,
                   {floats(t, {2, nan, 0.0, -0.0, nan}), floats(t, {nan, 2, -0.0, 0.0, nan})},
                   {floats(t, {nan, nan, 0.0, 0.0, nan}), floats(t, {nan, nan, -0.0, -0.0, nan}),
                    floats(t, {2, 2, 0.0, 0.0, nan}), floats(t, {2, 2, -0.0, -0.0, nan})});
}

TEST_P(Floats, AReductionKeepsANaNWhereverItSits) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("extremes");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n}), out = b.output("out", f32, {2});
    out[0] = b.reduce(Reduce::Max, 0, n, kind, [&](Value i) { return X[i]; });
    out[1] = b.reduce(Reduce::Min, 0, n, kind, [&](Value i) { return X[i]; });
    Staged kernel = compiled(b);
    for (int size : {2, 67}) {
      for (int at = 0; at < size; ++at) {
        std::vector<float> x(size, 2), got(2);
        x[at] = NAN;
        kernel(x, got);
        ASSERT_THAT(got, testing::Each(testing::IsNan())) << to_string(kind) << ", at " << at;
      }
    }
  }
}

TEST_P(Floats, ATestForNaNIsNotFoldedAway) {
  auto classes = [](const Values &v) -> Values {
    return {isnan(v[0]), isinf(v[0]), isfinite(v[0])};
  };
  auto comparisons = [](const Values &v) -> Values {
    return {v[0] != v[0], v[0] == v[0], !(v[0] < 1), v[0] >= 1};
  };
  for (DType t : {f32, f64}) {
    Column x = floats(t, {nan, 1, -inf}), first = column(boolean, {1, 0, 0}),
           second = column(boolean, {0, 1, 0});
    for (bool fast_math : {false, true})
      expect_formula(device(), classes, {x}, {first, column(boolean, {0, 0, 1}), second},
                     {.fast_math = fast_math});
    expect_formula(device(), comparisons, {x},
                   {first, column(boolean, {0, 1, 1}), column(boolean, {1, 1, 0}), second});
  }
}

TEST_P(Floats, OnlyExactRewritesAreMade) {
  auto formula = [](const Values &v) -> Values {
    return {v[0] + 0, v[0] * 0, v[0] - v[0], 0 - v[0], (v[0] + 1e30) - 1e30};
  };
  for (DType t : {f32, f64})
    expect_formula(device(), formula, {floats(t, {-0.0, 0.0, inf, -1})},
                   {floats(t, {0.0, 0.0, inf, -1}), floats(t, {-0.0, 0.0, nan, -0.0}),
                    floats(t, {0, 0, nan, 0}), floats(t, {0.0, 0.0, -inf, 1}),
                    floats(t, {0, 0, inf, 0})});
}

TEST_P(Floats, ACastToAnIntegerTruncatesAndSaturates) {
  auto formula = [](const Values &v) -> Values {
    return {cast(u8, v[0]), cast(i32, v[0]), cast(u64, v[0]), cast(boolean, v[0])};
  };
  for (DType t : {f32, f64})
    expect_formula(device(), formula, {floats(t, {nan, -1.75, 0x1p31, inf, -0.0})},
                   {column(u8, {0, 0, 255, 255, 0}), column(i32, {0, -1, INT32_MAX, INT32_MAX, 0}),
                    column(u64, {0, 0, 1L << 31, -1, 0}), column(boolean, {1, 1, 1, 1, 0})});
}

/// Ways to write `a * a + c`. `keep` gives a value another use.
using Keep = std::function<void(Value)>;
const struct {
  Value (*write)(Value a, Value c, Keep keep);
  bool fuses;
} sums[] = {
    {[](Value a, Value c, Keep) { return a * a + c; }, true},
    {[](Value a, Value c, Keep) { return -(-c - a * a); }, true},
    {[](Value a, Value, Keep) { return a * a - a * a; }, true},
    {[](Value a, Value c, Keep keep) { return keep(a * a), a * a + c; }, true},
    {[](Value a, Value c, Keep keep) { return a = a * a, keep(a), a + c; }, false},
};

/// The square of `1 + step` loses `step * step` when it is rounded.
template <class T>
void expect_fusing(const Device &device, T step, Loop kind, bool contract, bool constants) {
  constexpr int64_t n = 19, count = std::size(sums);
  T a = 1 + step, square = 1 + 2 * step;
  IRBuilder b("fusing");
  Buffer A = b.input("A", dtype_of<T>, {n}), C = b.input("C", dtype_of<T>, {n});
  Buffer out = b.output("out", dtype_of<T>, {count * n}), kept = b.output("kept", dtype_of<T>, {n});
  std::vector<T> want, got(count * n), products(n);
  for (const auto &sum : sums) {
    b.for_range(0, n, kind, [&](Value i) {
      Value x = constants ? constant(A.dtype(), a) : Value(A[i]);
      Value c = constants ? constant(A.dtype(), -square) : Value(C[i]);
      out[want.size() + i] = sum.write(x, c, [&](Value product) { kept[i] = product; });
    });
    want.insert(want.end(), n, sum.fuses && contract && !constants ? step * step : 0);
  }
  Staged kernel(b.finish(), device, {.contract = contract});
  kernel(std::vector(n, a), std::vector(n, -square), got, products);
  EXPECT_EQ(got, want) << to_string(kind) << ", contract " << contract;
  EXPECT_EQ(products, std::vector(n, square));
}

TEST_P(Floats, AProductFusesOnlyIfItHasNoOtherUse) {
  for (Loop kind : {Loop::Serial, Loop::Vectorize}) {
    for (auto [contract, constants] : {std::pair(true, false), {false, false}, {true, true}}) {
      expect_fusing(device(), 0x1p-12f, kind, contract, constants);
      expect_fusing(device(), 0x1p-27, kind, contract, constants);
    }
  }
}

TEST_P(Floats, FusingDoesNotDependOnTheDepthOfAnExpression) {
  constexpr int depths = 60;
  IRBuilder b("depths");
  Value a = b.scalar("a", f32), c = b.scalar("c", f32);
  Buffer out = b.output("out", f32, {depths});
  for (int depth = 0; depth < depths; ++depth) {
    out[depth] = a * a + c;
    a = -a;
  }
  std::vector<float> got(depths);
  compiled(b)(1 + 0x1p-12f, -1 - 0x1p-11f, got);
  EXPECT_EQ(got, std::vector(depths, 0x1p-24f));
}

} // namespace
} // namespace heddle
