// The accuracy of float sums, wherever a reduce can stand.
#include "Conformance/Threads.h"

#include <cmath>

namespace heddle {
namespace {

THREAD_SUITE(Sums);

using Floats = std::vector<float>;

/// The documented bound, for terms of one sign.
template <class T> auto is_sum_of(int64_t count, T term) {
  long double exact = static_cast<long double>(count) * term;
  long double bound = 32 * std::numeric_limits<T>::epsilon() * exact;
  return testing::Truly([=](T sum) { return std::abs(sum - exact) <= bound; });
}

Reducer adding(DType type) {
  return {{constant(type, 0)},
          [](const Values &a, const Values &b) { return Values{a[0] + b[0]}; }};
}

/// A sum, and beside it a value that only the author's combiner can find.
Reducer sum_and_greatest() {
  return {{lowest(i64), constant(f32, 0)}, [](const Values &a, const Values &b) {
            return Values{select(a[0] > b[0], a[0], b[0]), b[1] + a[1]};
          }};
}

TEST_P(Sums, FortyMillionTenthsAddUp) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("tenths");
    Value n = b.scalar("n", i64), term = b.scalar("term", f32);
    b.output("out", f32, {1})[0] = b.reduce(Reduce::Sum, 0, n, kind, [&](Value) { return term; });
    Staged kernel = compiled(b);
    // The interpreter is too slow for all of them. A plain loop is 1% off after a million.
    for (int64_t count : {0, 1, 16, 17, 1000, 100'003, on_check() ? 1'000'000 : 40'000'000}) {
      Floats got(1);
      kernel(count, 0.1f, got);
      EXPECT_THAT(got[0], is_sum_of(count, 0.1f)) << to_string(kind) << ", " << count;
    }
  }
}

TEST_P(Sums, DoublesAndShortFloatsAddUp) {
  const int64_t count = on_check() ? 100'000 : 4'000'000;
  for (Loop kind : loop_kinds) {
    IRBuilder b("types");
    Value n = b.scalar("n", i64);
    Buffer wide = b.output("wide", f64, {1}), half = b.output("half", f32, {1});
    wide[0] = b.reduce(Reduce::Sum, 0, n, kind, [&](Value) { return constant(f64, 0.1); });
    half[0] = b.reduce(Reduce::Sum, 0, n, kind, [&](Value) { return constant(f16, 0.01); });
    std::vector<double> sum(1);
    Floats rounded(1);
    compiled(b)(count, sum, rounded);
    EXPECT_THAT(sum[0], is_sum_of(count, 0.1)) << to_string(kind);
    EXPECT_EQ(rounded[0], float(float16(double(count) * float(float16(0.01))))) << to_string(kind);
  }
}

TEST_P(Sums, AReducerThatAddsIsAsAccurate) {
  const int64_t count = on_check() ? 50'000 : 20'000'000;
  for (Loop kind : loop_kinds) {
    IRBuilder b("reducers");
    Value n = b.scalar("n", i64), term = b.scalar("term", f32);
    Buffer out = b.output("out", f32, {3}), last = b.output("last", i64, {1});
    out[0] = b.reduce(adding(f32), 0, n, kind, [&](Value) { return Values{term}; })[0];
    Values both =
        b.reduce(sum_and_greatest(), 0, n, kind, [&](Value i) { return Values{i, term}; });
    Reducer in_steps{{constant(f32, 0)}, [&](const Values &x, const Values &y) {
                       Var sum = b.var("sum", f32, x[0]);
                       sum += y[0];
                       return Values{sum};
                     }};
    out[2] = b.reduce(in_steps, 0, n, kind, [&](Value) { return Values{term}; })[0];
    last[0] = both[0];
    out[1] = both[1];
    Floats got(3);
    Longs greatest(1);
    compiled(b)(count, 0.1f, got, greatest);
    EXPECT_THAT(got, testing::Each(is_sum_of(count, 0.1f))) << to_string(kind);
    EXPECT_EQ(greatest[0], count - 1);
  }
}

TEST_P(Sums, AProductFusesWithASumOfEitherSpelling) {
  // The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, whose last bit only a fused product keeps.
  const float x = 1 + 0x1p-12f;
  IRBuilder b("dot");
  Buffer X = b.input("X", f32, {2}), Y = b.input("Y", f32, {2}), out = b.output("out", f32, {3});
  out[0] = b.reduce(Reduce::Sum, 0, 2, Loop::Serial, [&](Value i) { return X[i] * Y[i]; });
  out[1] =
      b.reduce(adding(f32), 0, 2, Loop::Serial, [&](Value i) { return Values{X[i] * Y[i]}; })[0];
  out[2] = b.reduce(sum_and_greatest(), 0, 2, Loop::Serial,
                    [&](Value i) { return Values{i, X[i] * Y[i]}; })[1];
  Floats got(3);
  compiled(b)(Floats{-1, x}, Floats{1, x}, got);
  EXPECT_THAT(got, testing::Each(0x1p-11f + 0x1p-24f));
}

TEST_P(Sums, EachRowAddsUpInLoopsOfAnyKind) {
  const int64_t rows = 9, cols = on_check() ? 3000 : 300'000;
  for (Loop outer : {Loop::Vectorize, Loop::Parallel})
    for (Loop inner :
         {Loop::Serial, Loop::Unroll, Loop::Vectorize, Loop::Parallel | Loop::Unroll}) {
      IRBuilder b("rows");
      Value n = b.size_var("n");
      Buffer X = b.input("X", f32, {rows, n}), out = b.output("out", f32, {2 * rows});
      b.for_range(0, rows, outer, [&](Value row) {
        auto term = [&](Value col) { return X(row, col); };
        out[row] = b.reduce(Reduce::Sum, 0, n, inner, term);
        out[rows + row] = b.reduce(Reduce::Sum, row, n >> row, inner, term);
      });
      Floats x(rows * cols, 0.1f), got(2 * rows);
      compiled(b)(TensorView::wrap(x, {rows, cols}), got);
      for (int64_t row = 0; row < rows; ++row) {
        EXPECT_THAT(got[row], is_sum_of(cols, 0.1f)) << unsigned(outer) << unsigned(inner);
        EXPECT_THAT(got[rows + row], is_sum_of((cols >> row) - row, 0.1f))
            << unsigned(outer) << unsigned(inner);
      }
    }
}

TEST_P(Sums, TilesAddUp) {
  const int64_t cols = on_check() ? 20'000 : 400'000;
  for (int threads : {1, 32, 128}) {
    IRBuilder b("tiles");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {2, n}), out = b.output("out", f32, {6});
    b.thread_axis(Axis::ThreadX, threads);
    b.reduce(Reduce::Sum, X, out.tile({0}, {2}), {.dim = 1});
    b.reduce(adding(f32), X, out.tile({2}, {2}), {.dim = 1});
    b.for_each({2}, [&](Value row) {
      out[4 + row] = b.reduce(sum_and_greatest(), 0, n, Loop::Vectorize,
                              [&](Value col) { return Values{col, X(row, col)}; })[1];
    });
    Floats x(2 * cols, 0.1f), got(6);
    compiled(b)(TensorView::wrap(x, {2, cols}), got);
    EXPECT_THAT(got, testing::Each(is_sum_of(cols, 0.1f))) << threads << " threads";
  }
}

TEST_P(Sums, ThreadsThatMeetInTheLoopAddUp) {
  IRBuilder b("meetings");
  Value term = b.scalar("term", f32);
  Buffer out = b.output("out", f32, {8});
  Value t = b.thread_axis(Axis::ThreadX, 4);
  Buffer S = b.allocate("S", f32, {4}, Scope::Shared);
  out[t] = b.reduce(Reduce::Sum, 0, 3000 + t, Loop::Serial, [&](Value) {
    S[t] = term;
    return S[3 - t];
  });
  out[4 + t] = b.reduce(Reduce::Sum, 0, 3000 + t, Loop::Serial,
                        [&](Value) { return b.shuffle_xor(term, 1); });
  Floats got(8);
  compiled(b)(0.1f, got);
  for (int i = 0; i < 8; ++i) EXPECT_THAT(got[i], is_sum_of(3000 + i % 4, 0.1f)) << i;
}

TEST_P(Sums, ASerialSumHasTheSameBitsOnEveryDevice) {
  IRBuilder b("bits");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {n}), out = b.output("out", f32, {3 * 40});
  auto fill = [&](int part, Loop outer, Loop inner) {
    b.for_range(0, 40, outer, [&](Value k) {
      out[40 * part + k] = b.reduce(Reduce::Sum, k, k + k * k / 3, inner, [&](Value i) {
        b.if_scope(X[i] > 1e6, [&] { b.continue_loop(); });
        return X[i];
      });
    });
  };
  fill(0, Loop::Serial, Loop::Serial);
  fill(1, Loop::Vectorize, Loop::Serial);
  fill(2, Loop::Parallel, Loop::Unroll);
  Function function = b.finish();
  Floats x, got(120), want(120);
  for (int k : random_ints(600, -999, 999)) x.push_back(std::pow(float(k), 3.f) / 777);
  Staged(function, device())(x, got);
  Staged(function, Device::open("check"))(x, want);
  EXPECT_EQ(got, want);
}

TEST_P(Sums, InfinitiesAndNansAreKept) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("specials");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n});
    b.output("out", f32, {1})[0] = b.reduce(Reduce::Sum, 0, n, kind, [&](Value i) { return X[i]; });
    Staged kernel = compiled(b);
    auto sum_with = [&](float rest, float early, float late) {
      Floats x(5000, rest), got(1);
      x[3] = early, x[4000] = late;
      kernel(x, got);
      return got[0];
    };
    EXPECT_EQ(sum_with(1, INFINITY, 1), INFINITY);
    EXPECT_EQ(sum_with(1, 1, -INFINITY), -INFINITY);
    EXPECT_EQ(sum_with(1e36f, 1, 1), INFINITY);
    EXPECT_TRUE(std::isnan(sum_with(1, INFINITY, -INFINITY)));
    EXPECT_TRUE(std::isnan(sum_with(1, NAN, 1)));
  }
}

} // namespace
} // namespace heddle
