#include "Conformance/Threads.h"

#include <algorithm>
#include <numeric>

namespace heddle {
namespace {

THREAD_SUITE(Tiles);

using Floats = std::vector<float>;

constexpr Scope tile_scopes[] = {Scope::Fragment, Scope::Shared};

Longs counting(int64_t count) {
  return each(count, [](int64_t i) { return i + 1; });
}

template <class T> TensorView matrix(std::vector<T> &values, int64_t rows, int64_t cols) {
  return TensorView::wrap(values, {rows, cols});
}

TEST_P(Tiles, ATileNarrowerThanAWideLoadTouchesOnlyItself) {
  IRBuilder b("corner");
  Buffer A = b.input("A", f32, {4, 4}), B = b.output("B", f32, {4, 4});
  b.thread_axis(Axis::ThreadX, 32);
  Buffer S = b.allocate("S", f32, {2, 2}, Scope::Shared);
  b.copy(A.tile({0, 0}, {2, 2}), S);
  b.copy(S, B.tile({0, 0}, {2, 2}));
  Floats a(16), want(16, -1);
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) a[4 * i + j] = float(10 * i + j);
  Tensor got = Tensor::from(want, {4, 4}, device());
  compile(b.finish(), device())(Tensor::from(a, {4, 4}, device()), got);
  for (int i : {0, 1, 4, 5}) want[i] = a[i];
  EXPECT_EQ(got.to_vector<float>(), want);
}

TEST_P(Tiles, ThreadsWithNoElementAddNothingToAMinimum) {
  IRBuilder b("least");
  Buffer A = b.input("A", f32, {3, 3}), out = b.output("out", f32, {4});
  b.thread_axis(Axis::ThreadX, 64);
  Buffer all = b.allocate("all", f32, {3, 3}, Scope::Fragment);
  Buffer rows = b.allocate("rows", f32, {3}, Scope::Fragment);
  b.copy(A, all);
  b.reduce(Reduce::Min, all, rows, {.dim = 1});
  b.copy(rows, out.tile({0}, {3}));
  b.reduce(Reduce::Min, rows, out.tile({3}, {1}), {.dim = 0});
  Floats a(9, 4), got(4);
  compiled(b)(matrix(a, 3, 3), got);
  EXPECT_EQ(got, Floats(4, 4));
}

TEST_P(Tiles, AFillDoesNotRaceWithTheCopyThatFollows) {
  for (bool inserts : {true, false}) {
    IRBuilder b("cleared");
    Buffer A = b.input("A", i64, {200}), out = b.output("out", i64, {2, 256});
    b.thread_axis(Axis::ThreadX, 128);
    Buffer S = b.allocate("S", i64, {256}, Scope::Shared);
    b.for_range(0, 2, [&](Value r) {
      b.fill(S, 0);
      b.copy(A.tile({100 * r}, {100}), S.tile({3}, {100}));
      b.copy(S, out.tile({r, 0}, {1, 256}));
    });
    Longs got(512, -1);
    compiled(b, {.insert_barriers = inserts})(counting(200), matrix(got, 2, 256));
    EXPECT_EQ(got, each(512, [](int64_t i) {
                return i % 256 >= 3 && i % 256 < 103 ? i / 256 * 100 + i % 256 - 2 : 0;
              }));
  }
}

TEST_P(Tiles, AnOverhangReadsThePaddingAndWritesNothing) {
  for (Scope scope : tile_scopes) {
    IRBuilder b("edges");
    Value row = b.scalar("row", i64), col = b.scalar("col", i64);
    Buffer A = b.input("A", i64, {6, 12}), seen = b.output("seen", i64, {4, 8});
    Buffer B = b.output("B", i64, {6, 12});
    b.thread_axis(Axis::ThreadX, 32);
    Buffer T = b.allocate("T", i16, {4, 8}, scope);
    b.copy(A.tile({row, col}, {4, 8}), T, {.pad = -7});
    b.copy(T, seen);
    b.copy(T, B.tile({row, col}, {4, 8}));
    Staged kernel = compiled(b);
    for (int64_t r : Longs{-4, -1, 0, 2, 3, 6, INT64_MAX - 3, INT64_MIN})
      for (int64_t c : Longs{-8, -3, 0, 1, 4, 5, 12}) {
        Longs a = counting(72), got_seen(32), got(72), want_seen(32, -7), want(72);
        kernel(r, c, matrix(a, 6, 12), matrix(got_seen, 4, 8), matrix(got, 6, 12));
        for (int64_t i = 0; i < 32; ++i)
          if (int64_t y = r + i / 8, x = c + i % 8; y >= 0 && y < 6 && x >= 0 && x < 12)
            want_seen[i] = want[y * 12 + x] = a[y * 12 + x];
        EXPECT_EQ(got_seen, want_seen) << r << ", " << c;
        EXPECT_EQ(got, want) << r << ", " << c;
      }
  }
}

TEST_P(Tiles, AnArgumentNeedsOnlyItsElementsAlignment) {
  IRBuilder b("shifted");
  Buffer A = b.input("A", u8, {512}), B = b.output("B", u8, {512});
  b.thread_axis(Axis::ThreadX, 32);
  b.copy(A, B);
  Kernel kernel = compile(b.finish(), device());
  std::vector<uint8_t> a(528);
  std::iota(a.begin(), a.end(), 1);
  Tensor from = Tensor::from(a, device());
  for (int shift : {0, 1, 8}) {
    Tensor to = Tensor::zeros(u8, {512}, device());
    kernel(from.view().sliced(0, shift, shift + 512), to);
    EXPECT_EQ(to.to_vector<uint8_t>(), std::vector(a.begin() + shift, a.begin() + shift + 512));
  }
}

TEST_P(Tiles, ReduceAlongEitherDimensionAtAnyShapeAndThreadCount) {
  const struct {
    int64_t rows, cols, threads;
  } cases[] = {{32, 64, 256}, {5, 100, 96}, {1, 1000, 128}, {33, 3, 7}, {8, 8, 1}, {2, 130, 0}};
  for (auto [rows, cols, threads] : cases) {
    IRBuilder b("sums");
    Value given = b.scalar("threads", i64);
    Buffer A = b.input("A", i64, {rows, cols});
    Buffer across = b.output("across", i64, {rows}), down = b.output("down", i64, {cols});
    b.thread_axis(Axis::ThreadX, threads > 0 ? constant(i64, threads) : given);
    Buffer T = b.allocate("T", i32, {rows, cols}, Scope::Fragment);
    Buffer R = b.allocate("R", i32, {rows, 1}, Scope::Fragment);
    b.copy(A, T);
    b.reduce(Reduce::Sum, T, R, {.dim = 1});
    b.copy(R, across);
    b.reduce(Reduce::Sum, T, down, {.dim = 0});
    Longs a = counting(rows * cols), by_row(rows, -1), by_col(cols, -1);
    Longs want_by_row(rows), want_by_col(cols);
    for (int64_t i = 0; i < rows * cols; ++i)
      want_by_row[i / cols] += a[i], want_by_col[i % cols] += a[i];
    compiled(b)(50, matrix(a, rows, cols), by_row, by_col);
    EXPECT_EQ(by_row, want_by_row) << rows << " x " << cols;
    EXPECT_EQ(by_col, want_by_col) << rows << " x " << cols;
  }
}

TEST_P(Tiles, AnEmptyReductionGivesTheIdentity) {
  IRBuilder b("empty");
  Value n = b.size_var("n");
  Buffer A = b.input("A", i32, {2, n}), out = b.output("out", i32, {2});
  b.thread_axis(Axis::ThreadX, 64);
  b.reduce(Reduce::Min, A, out, {.dim = 1});
  Ints none, got(2);
  compiled(b)(matrix(none, 2, 0), got);
  EXPECT_EQ(got, Ints(2, INT32_MAX));
}

TEST_P(Tiles, ShortFloatsAccumulateInF32) {
  IRBuilder b("ones");
  Buffer out = b.output("out", f32, {1});
  b.thread_axis(Axis::ThreadX, 2);
  Buffer ones = b.allocate("ones", bf16, {1024}, Scope::Shared);
  Buffer sum = b.allocate("sum", bf16, {1}, Scope::Fragment);
  b.fill(ones, 1);
  b.reduce(Reduce::Sum, ones, sum, {});
  b.copy(sum, out);
  Floats got(1);
  compiled(b)(got);
  EXPECT_EQ(got[0], 1024);
}

TEST_P(Tiles, ASumDoesNotWrapWhereItsDestinationHasRoom) {
  IRBuilder b("totals");
  Buffer real = b.output("real", f32, {2}), whole = b.output("whole", i32, {1});
  b.thread_axis(Axis::ThreadX, 32);
  Buffer bytes = b.allocate("bytes", u8, {64}, Scope::Fragment);
  Buffer flags = b.allocate("flags", boolean, {64}, Scope::Fragment);
  Buffer halves = b.allocate("halves", f16, {4096}, Scope::Shared);
  b.fill(bytes, 200);
  b.for_each({64}, [&](Value i) { flags[i] = i < 50; });
  b.fill(halves, 1);
  b.reduce(Reduce::Sum, bytes, real.tile({0}, {1}), {});
  b.reduce(Reduce::Sum, flags, whole, {});
  Reducer sum{{constant(f16, 0)},
              [](const Values &x, const Values &y) { return Values{x[0] + y[0]}; }};
  b.reduce(sum, halves, real.tile({1}, {1}), {});
  Floats reals(2);
  Ints count(1);
  compiled(b)(reals, count);
  EXPECT_EQ(reals, (Floats{12800, 4096}));
  EXPECT_EQ(count[0], 50);
}

TEST_P(Tiles, ARowOfAnyLengthHasWholeRunsAndATail) {
  IRBuilder b("row");
  Value n = b.size_var("n");
  Buffer A = b.input("A", i32, {n}), B = b.output("B", i32, {n}), sum = b.output("sum", i32, {1});
  b.thread_axis(Axis::ThreadX, 32);
  b.copy(A, B);
  b.reduce(Reduce::Sum, A, sum, {});
  Staged kernel = compiled(b);
  for (int length : {1, 4, 127, 128, 130}) {
    Ints a = random_ints(length, 1, 99), copy(length), total(1);
    kernel(a, copy, total);
    EXPECT_EQ(copy, a);
    EXPECT_EQ(total[0], std::reduce(a.begin(), a.end()));
  }
}

TEST_P(Tiles, FragmentsOfMixedTypesStayInRegisters) {
  IRBuilder b("mixed");
  Buffer A = b.input("A", u8, {16, 64}), W = b.input("W", f32, {16, 64});
  Buffer out = b.output("out", f32, {16, 64});
  b.thread_axis(Axis::ThreadX, 64);
  auto fragment = [&](DType type) { return b.allocate("F", type, {16, 64}, Scope::Fragment); };
  Buffer sum = fragment(f32), narrow = fragment(f16), wide = fragment(f32);
  b.fill(sum, 1);
  b.copy(A, narrow);
  b.copy(W, wide);
  b.for_each({16, 64}, [&](Value i, Value j) { sum(i, j) += narrow(i, j) * wide(i, j); });
  b.copy(sum, out);
  Staged kernel = compiled(b);
  EXPECT_THAT(kernel.remarks(), testing::IsEmpty());
  std::vector<uint8_t> a(1024, 3);
  Floats w(1024, 0.5), got(1024);
  kernel(matrix(a, 16, 64), matrix(w, 16, 64), matrix(got, 16, 64));
  EXPECT_EQ(got, Floats(1024, 2.5));
}

TEST_P(Tiles, ALoadOfANeighbourStaysBehindItsStore) {
  IRBuilder b("lagging");
  Buffer Y = b.output("Y", i32, {1, 4});
  b.thread_axis(Axis::ThreadX, 32);
  b.for_each({1}, [&](Value i) {
    Y(i, 1) = 10;
    Y(i, 2) = Y(i, 0) + 20;
    Y(i, 3) = Y(i, 1) + 30;
  });
  Ints got = {1, 2, 3, 4};
  compiled(b)(matrix(got, 1, 4));
  EXPECT_EQ(got, (Ints{1, 10, 21, 40}));
}

TEST_P(Tiles, AnOperationSeesAllThatTheLastOneWrote) {
  for (Scope scope : {Scope::Fragment, Scope::Shared, Scope::Global}) {
    IRBuilder b("turned");
    Buffer A = b.input("A", i64, {24, 24}), B = b.output("B", i64, {24, 24});
    b.thread_axis(Axis::ThreadX, 64);
    Buffer T = b.allocate("T", i64, {24, 24}, scope);
    b.copy(A, T);
    b.for_each({24, 24}, [&](Value i, Value j) { B(i, j) = T(j, i); });
    b.for_each({24, 24}, [&](Value i, Value j) { T(i, j) = B(23 - i, j); });
    b.copy(T, B);
    Longs a = counting(576), got(576);
    compiled(b)(matrix(a, 24, 24), matrix(got, 24, 24));
    EXPECT_EQ(got, each(576, [&](int64_t i) { return a[i % 24 * 24 + 23 - i / 24]; }));
  }
}

TEST_P(Tiles, MixWithThreadLevelCode) {
  for (Scope scope : tile_scopes) {
    IRBuilder b("mixed");
    Buffer out = b.output("out", i64, {100});
    Value t = b.thread_axis(Axis::ThreadX, 100);
    Buffer T = b.allocate("T", i64, {100}, scope), sum = b.allocate("sum", i64, {1}, scope);
    Value own = t * t;
    T[t] = t;
    b.reduce(Reduce::Sum, T, sum, {});
    b.for_each({100}, [&](Value i) { T[i] += sum[0]; });
    out[t] = T[99 - t] + own;
    Longs got(100);
    compiled(b)(got);
    EXPECT_EQ(got, each(100, [](int64_t i) { return 99 - i + 4950 + i * i; }));
  }
}

TEST_P(Tiles, AnIterationRunsOnceThoughSeveralThreadsHoldItsElement) {
  IRBuilder b("once");
  Buffer A = b.input("A", i64, {4, 64}), out = b.output("out", i64, {4});
  Buffer count = b.output("count", i64, {1});
  b.thread_axis(Axis::ThreadX, 128);
  Buffer T = b.allocate("T", i64, {4, 64}, Scope::Fragment);
  Buffer most = b.allocate("most", i64, {4}, Scope::Fragment);
  b.copy(A, T);
  b.reduce(Reduce::Max, T, most, {.dim = 1});
  b.for_each({4}, [&](Value i) {
    out[i] += most[i];
    b.atomic_add(count[0], 1);
  });
  Longs a = counting(256), got(4, 1), counted(1);
  compiled(b)(matrix(a, 4, 64), got, counted);
  EXPECT_EQ(got, (Longs{65, 129, 193, 257}));
  EXPECT_EQ(counted[0], 4);
}

TEST_P(Tiles, OneTooLargeForTheDeviceIsRefused) {
  IRBuilder b("vast");
  Buffer A = b.input("A", f64, {1024, 1024}), B = b.output("B", f64, {1024, 1024});
  b.thread_axis(Axis::ThreadX, 32);
  Buffer T = b.allocate("T", f64, {1024, 1024}, Scope::Fragment);
  b.copy(A, T);
  b.copy(T, B);
  EXPECT_THAT(error_of([&] { compiled(b); }),
              AllOf(HasSubstr("TilesTest.cpp"), HasSubstr("'T'"), HasSubstr("8388608")));
}

TEST_P(Tiles, CheckFindsABrokenPromise) {
  if (!on_check()) GTEST_SKIP() << "it is undefined on any other device";
  IRBuilder b("racy");
  Value distance = b.scalar("distance", i64);
  Buffer out = b.output("out", i64, {9});
  b.thread_axis(Axis::ThreadX, 32);
  b.for_each({8}, [&](Value i) { out[i + distance] = out[i] + 1; });
  Longs got(9);
  EXPECT_THAT(error_of([&] { compiled(b)(1, got); }),
              AllOf(HasSubstr("TilesTest.cpp"), HasSubstr("[1] of 'out'"),
                    HasSubstr("two iterations of the tile operation"), HasSubstr("in block 0 of")));
}

} // namespace
} // namespace heddle
