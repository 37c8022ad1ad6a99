// f16 and bf16. unittests/Arithmetic tries each operation on them.
#include "Conformance/Formula.h"

#include <cmath>

namespace heddle {
namespace {

CONFORMANCE_SUITE(ShortFloats);

using testing::Each;
using testing::ElementsAre;

template <class Action> void for_both(const Action &action) {
  action(float16());
  action(bfloat16());
}

Column reals(DType type, const std::vector<double> &numbers) { return column(type, numbers); }

TEST_P(ShortFloats, Bf16TiesGoToEvenAndSubnormalsStay) {
  auto formula = [](const Values &v) -> Values { return {cast(bf16, cast(f32, v[0]) + v[1])}; };
  expect_formula(device(), formula,
                 {{bf16, {0x3F80, 0x3F81, 0x0001}}, reals(f32, {0x1p-8, 0x1p-8, 0})},
                 {{bf16, {0x3F80, 0x3F82, 0x0001}}});
}

TEST_P(ShortFloats, ACastRoundsOnce) {
  auto to_both = [](const Values &v) -> Values { return {cast(f16, v[0]), cast(bf16, v[0])}; };
  // Each is a hair off a tie, and a tie once it is an f32.
  expect_formula(device(), to_both,
                 {reals(f64, {1 + 0x1p-11 + 0x1p-40, -1 - 0x1p-8 - 0x1p-40, 65520 - 0x1p-30,
                              0x1.00000001p-25, 0x1.00000001p-134})},
                 {reals(f16, {1 + 0x1p-10, -1 - 0x1p-8, 65504, 0x1p-24, 0}),
                  reals(bf16, {1, -1 - 0x1p-7, 65536, 0x1p-25, 0x1p-133})});

  auto to_bf16 = [](const Values &v) -> Values { return {cast(bf16, v[0])}; };
  for (auto [type, top] : {std::pair(i32, 30), {u32, 31}, {i64, 62}, {u64, 63}}) {
    uint64_t tie = (uint64_t(1) << top) + (uint64_t(1) << (top - 8));
    double power = std::ldexp(1, top), next = power + power / 128;
    expect_formula(device(), to_bf16, {column<uint64_t>(type, {tie - 1, tie, tie + 1})},
                   {reals(bf16, {power, power, next})});
    if (is_signed(type))
      expect_formula(device(), to_bf16, {column<uint64_t>(type, {1 - tie, -tie, -tie - 1})},
                     {reals(bf16, {-power, -power, -next})});
  }
}

TEST_P(ShortFloats, EachStepRoundsAndOnlyFmaFuses) {
  auto formula = [](const Values &v) -> Values {
    return {v[0] * v[0] + v[1], fma(v[0], v[0], v[1])};
  };
  for (auto [type, step] : {std::pair(f16, 0x1p-6), {bf16, 0x1p-5}})
    expect_formula(device(), formula, {reals(type, {1 + step}), reals(type, {-1 - 2 * step})},
                   {reals(type, {0}), reals(type, {step * step})});
}

TEST_P(ShortFloats, ASaturatingCastStaysFinite) {
  auto formula = [](const Values &v) -> Values { return {saturating_cast(f16, v[0])}; };
  expect_formula(device(), formula, {column(i32, {70000, -70000})}, {reals(f16, {65504, -65504})});
  expect_formula(device(), formula, {reals(bf16, {1e10, -INFINITY})},
                 {reals(f16, {65504, -INFINITY})});
}

TEST_P(ShortFloats, AReductionAccumulatesInF32) {
  for_both([&]<class T>(T) {
    for (Loop kind : loop_kinds) {
      IRBuilder b("sum");
      Value n = b.size_var("n"), scale = b.scalar("scale", dtype_of<T>);
      Buffer X = b.input("X", dtype_of<T>, {n}), out = b.output("out", dtype_of<T>, {1});
      out[0] = b.reduce(Reduce::Sum, 0, n, kind, [&](Value i) { return X[i] * scale; });
      // Beside the first, each of the others would be lost.
      std::vector<T> x(4097, T(1)), sum(1);
      x[0] = T(4096);
      Staged kernel = compiled(b);
      kernel(T(0.5), x, sum);
      EXPECT_EQ(sum[0], 4096) << to_string(kind);
      kernel(2, x, sum);
      EXPECT_EQ(sum[0], 16384) << to_string(kind);
    }
  });
}

TEST_P(ShortFloats, WarpsShuffleThemAndReduceInF32) {
  for_both([&]<class T>(T) {
    IRBuilder b("warp");
    Buffer X = b.input("X", dtype_of<T>, {3});
    Buffer moved = b.output("moved", dtype_of<T>, {3}), sums = b.output("sums", dtype_of<T>, {3});
    Value t = b.thread_axis(Axis::ThreadX, 3);
    moved[t] = b.shuffle(X[t], 2 - t);
    sums[t] = b.warp_reduce(Reduce::Sum, X[t]);
    float large = dtype_of<T> == f16 ? 2048 : 256;
    std::vector<T> x = {T(large), T(1), T(1)}, reversed(3), totals(3);
    compiled(b)(x, reversed, totals);
    EXPECT_THAT(std::vector<float>(reversed.begin(), reversed.end()), ElementsAre(1, 1, large));
    EXPECT_THAT(std::vector<float>(totals.begin(), totals.end()), Each(large + 2));
  });
}

TEST_P(ShortFloats, AtomicAddsOnNeighboursAllCount) {
  for_both([&]<class T>(T) {
    IRBuilder b("tally");
    Buffer counts = b.output("counts", dtype_of<T>, {3});
    b.for_range(0, 600, Loop::Parallel | Loop::Vectorize,
                [&](Value i) { b.atomic_add(counts[i % 3], 1); });
    Tensor result = Tensor::zeros(dtype_of<T>, {3}, device());
    compile(b.finish(), device())(result);
    for (float count : result.to_vector<T>()) EXPECT_EQ(count, 200);
  });
}

} // namespace
} // namespace heddle
