// The author's own combiners, in loops, warps and tiles.
#include "Conformance/Threads.h"

#include <algorithm>
#include <numeric>

namespace heddle {
namespace {

THREAD_SUITE(Reducers);

/// The greatest value, and the first place that has it.
Reducer argmax() {
  return {{lowest(i32), highest(i64)}, [](const Values &a, const Values &b) {
            Value keeps = any(a[0] > b[0], all(a[0] == b[0], a[1] < b[1]));
            return Values{select(keeps, a[0], b[0]), select(keeps, a[1], b[1])};
          }};
}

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
