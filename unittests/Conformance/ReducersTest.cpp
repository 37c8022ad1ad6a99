// The author's own combiners, in loops, warps and tiles.
#include "Conformance/Threads.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace heddle {
namespace {

THREAD_SUITE(Reducers);

Reducer argmax() { return Reducer::argmax(i32); }

/// The count, the mean and the sum of squared distances from it. Two identities would give NaN.
Reducer welford() {
  Value zero = constant(f64, 0);
  return {{zero, zero, zero}, [](const Values &a, const Values &b) {
            Value count = a[0] + b[0], step = b[1] - a[1], share = b[0] / count;
            return Values{count, a[1] + step * share, a[2] + b[2] + step * step * a[0] * share};
          }};
}

TEST_P(Reducers, ALoopFindsAnArgmax) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("argmax");
    Value n = b.size_var("n");
    Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {2});
    Values best = b.reduce(argmax(), 0, n, kind, [&](Value i) { return Values{X[i], i}; });
    out[0] = best[0];
    out[1] = best[1];
    Staged kernel = compiled(b);
    for (int64_t count : extents(kind)) {
      Ints x = random_ints(count, -999, 999);
      Longs got(2), want = {INT32_MIN, INT64_MAX};
      if (auto most = std::ranges::max_element(x); count > 0) want = {*most, most - x.begin()};
      kernel(x, got);
      EXPECT_EQ(got, want) << to_string(kind) << ", " << count;
    }
  }
}

TEST_P(Reducers, ArgmaxAndArgminGiveTheFirstNanOrElseTheFirstExtreme) {
  struct Case {
    float rest;
    std::map<int64_t, float> others;
    Longs want;
  };
  const Case cases[] = {{1, {{17, 9}, {150, NAN}}, {150, 150}},
                        {1, {{3, INFINITY}, {70, NAN}, {71, NAN}, {199, NAN}}, {70, 70}},
                        {1, {{40, 9}, {168, 9}, {90, -9}, {91, -9}}, {40, 90}},
                        {0, {{0, -0.f}, {5, -0.f}}, {0, 0}},
                        {NAN, {{0, 1}}, {1, 1}},
                        {INFINITY, {}, {0, 0}},
                        {-INFINITY, {}, {0, 0}}};
  for (Loop kind : loop_kinds) {
    IRBuilder b("extremes");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n}), out = b.output("out", i64, {3, 2});
    for (int row = 0; DType type : {f16, f32, f64}) {
      auto terms = [&](Value i) { return Values{cast(type, X[i]), i}; };
      out(row, 0) = b.reduce(Reducer::argmax(type), 0, n, kind, terms)[1];
      out(row++, 1) = b.reduce(Reducer::argmin(type), 0, n, kind, terms)[1];
    }
    Staged kernel = compiled(b);
    for (const auto &[rest, others, want] : cases) {
      std::vector<float> x(200, rest);
      for (auto [place, value] : others) x[place] = value;
      Longs got(6);
      kernel(x, TensorView::wrap(got, {3, 2}));
      EXPECT_EQ(got, each(6, [&](int64_t i) { return want[i % 2]; })) << to_string(kind);
    }
  }
}

TEST_P(Reducers, ALoopFindsAVariance) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("variance");
    Value n = b.size_var("n");
    Buffer out = b.output("out", f64, {n});
    Values moments = b.reduce(welford(), 0, n, kind, [&](Value i) {
      return Values{constant(f64, 1), cast(f64, i), constant(f64, 0)};
    });
    out[0] = moments[2] / moments[0];
    Staged kernel = compiled(b);
    for (int64_t count : {1, 2, 33, 1000, 5001}) {
      std::vector<double> got(count);
      kernel(got);
      EXPECT_NEAR(got[0], double(count * count - 1) / 12, 1e-6) << to_string(kind);
    }
  }
}

TEST_P(Reducers, AWarpCombinesItsActiveLanes) {
  for (int lanes : warp_sizes()) {
    IRBuilder b("argmax");
    Buffer X = b.input("X", i32, {100}), out = b.output("out", i64, {100});
    Value t = b.thread_axis(Axis::ThreadX, 100);
    b.if_scope(t % 3 != 0, [&] { out[t] = b.warp_reduce(argmax(), {X[t], t})[1]; });
    Ints x = random_ints(100, 0, 9);
    Longs got(100, -1);
    compiled(b, {.cpu_warp_size = lanes})(x, got);
    EXPECT_EQ(got, each(100, [&](int64_t i) {
                int64_t best = -1, first = i - i % lanes;
                for (int64_t u = first; u < std::min<int64_t>(first + lanes, 100); ++u)
                  if (u % 3 != 0 && (best < 0 || x[u] > x[best])) best = u;
                return i % 3 != 0 ? best : -1;
              }));
  }
}

TEST_P(Reducers, ATileTakesACombinerWithALoopInIt) {
  for (int threads : {1, 48, 256}) {
    IRBuilder b("divisors");
    Reducer gcd{{constant(i32, 0)}, [&](const Values &left, const Values &right) {
                  Var x = b.var("x", i32, left[0]), y = b.var("y", i32, right[0]);
                  b.while_loop([&] { return y != 0; },
                               [&] {
                                 Value rest = x % y;
                                 x = y;
                                 y = rest;
                               });
                  return Values{x};
                }};
    Buffer out = b.output("out", i32, {3});
    b.thread_axis(Axis::ThreadX, threads);
    Buffer T = b.allocate("T", i32, {3, 150}, Scope::Fragment);
    b.for_each({3, 150}, [&](Value i, Value j) {
      T(i, j) = cast(i32, (i + 2) * select(j == 149 - i, 7, 10 * j));
    });
    b.reduce(gcd, T, out, {.dim = 1});
    Ints got(3);
    compiled(b)(got);
    EXPECT_EQ(got, (Ints{2, 3, 4})) << threads;
  }
}

TEST_P(Reducers, WhatATileOverhangsAddsNothing) {
  for (DType type : {i8, f16, f32}) {
    IRBuilder b("edges");
    Value n = b.size_var("n");
    Buffer given = b.input("given", i32, {n}), out = b.output("out", f32, {6});
    Buffer X = b.allocate("X", type, {n}, Scope::Global),
           Y = b.allocate("Y", type, {n}, Scope::Global);
    b.for_range(0, n, Loop::Parallel, [&](Value i) {
      X[i] = cast(type, given[i]);
      Y[i] = -X[i];
    });
    b.thread_axis(Axis::ThreadX, 32);
    Reducer greatest{{lowest(type)}, [](const Values &x, const Values &y) {
                       return Values{select(x[0] > y[0], x[0], y[0])};
                     }};
    b.reduce(Reduce::Max, X.tile({4}, {4}), out.tile({0}, {1}), {});
    b.reduce(Reduce::Max, X.tile({-3}, {5}), out.tile({1}, {1}), {});
    b.reduce(Reduce::Min, Y.tile({3}, {100}), out.tile({2}, {1}), {});
    b.reduce(Reduce::Product, X.tile({4}, {4}), out.tile({3}, {1}), {});
    b.reduce(Reduce::Sum, X.tile({3}, {4}), out.tile({4}, {1}), {});
    b.reduce(greatest, X.tile({4}, {4}), out.tile({5}, {1}), {});
    std::vector<float> got(6);
    compiled(b)(Ints{-90, -91, -92, -93, -100}, got);
    EXPECT_EQ(got, (std::vector<float>{-100, -90, 93, -100, -193, -100})) << to_string(type);
  }
}

TEST_P(Reducers, AForEachFindsTheArgmaxOfEachRow) {
  IRBuilder b("rows");
  Buffer X = b.input("X", i32, {6, 200}), out = b.output("out", i64, {6});
  b.thread_axis(Axis::ThreadX, 128);
  b.for_each({6}, [&](Value row) {
    out[row] = b.reduce(argmax(), 0, 200, Loop::Vectorize,
                        [&](Value col) { return Values{X(row, col), col}; })[1];
  });
  Ints x = random_ints(1200, 0, 99);
  Longs got(6);
  compiled(b)(TensorView::wrap(x, {6, 200}), got);
  EXPECT_EQ(got, each(6, [&](int64_t row) {
              auto first = x.begin() + row * 200;
              return std::max_element(first, first + 200) - first;
            }));
}

} // namespace
} // namespace heddle
