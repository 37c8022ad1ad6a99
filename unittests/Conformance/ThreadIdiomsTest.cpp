// The idioms of GPU kernels that the CPU lowers in ways of their own.
#include "Conformance/Guarded.h"
#include "Conformance/Threads.h"

namespace heddle {
namespace {

THREAD_SUITE(ThreadIdioms);

TEST_P(ThreadIdioms, WarpsCoverBlocksOfAnyShape) {
  for (int lanes : warp_sizes())
    for (auto [nx, ny, nz] : {std::array{128, 2, 2}, {16, 8, 2}, {4, 16, 3}, {16, 3, 1}}) {
      IRBuilder b("shapes");
      Buffer out = b.output("out", i64, {nz, ny, nx});
      Value x = b.thread_axis(Axis::ThreadX, nx), y = b.thread_axis(Axis::ThreadY, ny);
      Value z = b.thread_axis(Axis::ThreadZ, nz);
      Value next = b.shuffle_down((z * ny + y) * nx + x, 5);
      b.if_scope(x > 0, [&] { out(z, y, x) = next; });
      int64_t n = int64_t(nx) * ny * nz;
      Tensor got = Tensor::from(Longs(n, -1), {nz, ny, nx}, device());
      compile(b.finish(), device(), {.cpu_warp_size = lanes})(got);
      EXPECT_EQ(got.to_vector<int64_t>(),
                each(n,
                     [&](int64_t t) {
                       return t % nx == 0 ? -1 : t % lanes + 5 < lanes && t + 5 < n ? t + 5 : t;
                     }))
          << nx;
    }
}

TEST_P(ThreadIdioms, AGuardOnTheIndexPicksTheLanesOfAReduction) {
  for (int lanes : warp_sizes())
    for (int limit : {5, 32, 40})
      expect_blocks(
          [&](const Thread &me) {
            Var total = me.b.var("total", i64, 0);
            auto count = [&](int weight) {
              total += me.b.warp_reduce(Reduce::Sum, me.t * 0 + weight);
            };
            me.b.if_scope(me.t < limit, [&] { count(1); });
            me.b.if_scope(me.t >= limit, [&] { count(100); });
            me.b.if_scope(me.t == limit, [&] { count(10'000); });
            return Value(total);
          },
          [&](const Longs &, int64_t n) {
            return each(n, [&](int64_t t) {
              int64_t total = t == limit ? 10'000 : 0;
              for (int64_t u = t - t % lanes; u <= (t | (lanes - 1)) && u < n; ++u)
                total += (u < limit) != (t < limit) ? 0 : t < limit ? 1 : 100;
              return total;
            });
          },
          {.cpu_warp_size = lanes});
}

TEST_P(ThreadIdioms, RoundsSeeEachValueOfTheirCounter) {
  for (bool is_known : {true, false})
    expect_blocks(
        [&](const Thread &me) {
          Var x = me.b.var("x", i64, me.t), d = me.b.var("d", i64, 4);
          if (!is_known) me.b.if_scope(me.n == 64, [&] { d = 8; });
          me.b.while_loop([&] { return d > 0; },
                          [&] {
                            x = x * 3 + me.b.shuffle_xor(me.t, d);
                            d /= 2;
                          });
          return x + d;
        },
        [&](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) {
            int64_t x = t;
            for (int d = !is_known && n == 64 ? 8 : 4; d > 0; d /= 2)
              x = x * 3 + ((t ^ d) < n ? t ^ d : t);
            return x;
          });
        });
}

// A CPU alternates between two copies of the array, so the last round may end in either.
TEST_P(ThreadIdioms, RoundsMayOverwriteAllOfASharedArray) {
  for (int rounds : {20, 21})
    expect_blocks(
        [&](const Thread &me) {
          me.b.for_range(0, rounds,
                         [&](Value round) { me.S[me.t] += me.S[(me.t + round + 1) % me.n]; });
          return Value(me.S[me.n - 1 - me.t]);
        },
        [&](Longs s, int64_t n) {
          for (int round = 0; round < rounds; ++round)
            s = each(n, [&](int64_t t) { return s[t] + s[(t + round + 1) % n]; });
          return each(n, [&](int64_t t) { return s[n - 1 - t]; });
        });
}

// With two rows of threads, those that skip the store share their elements with those that do not.
TEST_P(ThreadIdioms, RoundsMayOverwriteSomeOfASharedArray) {
  for (int64_t rows : {1, 2}) {
    IRBuilder b("rounds");
    Value rounds = b.scalar("rounds", i64);
    Buffer out = b.output("out", i64, {rows * 32});
    Value x = b.thread_axis(Axis::ThreadX, 32), y = b.thread_axis(Axis::ThreadY, rows);
    Buffer S = b.allocate("S", i64, {32}, Scope::Shared);
    S[x] = x;
    b.for_range(0, rounds, [&](Value round) {
      b.if_scope(all(y == 0, x % 3 != round), [&] { S[x] = S[x ^ 1] + 100; });
    });
    out[y * 32 + x] = S[x];

    Longs s = each(32, std::identity()), got(rows * 32);
    for (int round = 0; round < 3; ++round)
      s = each(32, [&](int64_t t) { return t % 3 != round ? s[t ^ 1] + 100 : s[t]; });
    compiled(b)(3, got);
    EXPECT_EQ(got, each(rows * 32, [&](int64_t t) { return s[t % 32]; })) << rows;
  }
}

TEST_P(ThreadIdioms, AValueFromASplitBranchReachesTheThreadsThatSkipIt) {
  expect_blocks(
      [](const Thread &me) {
        Value shifted = me.b.if_then_else(
            me.t >= 3,
            [&] {
              Value left = me.S[me.t - 3] + 7;
              me.S[me.t] = left;
              return left;
            },
            [&] { return -1; });
        return shifted * 10'000 + me.S[me.t];
      },
      [](const Longs &, int64_t n) {
        return each(n, [](int64_t t) { return t >= 3 ? (t + 4) * 10'001 : t - 10'000; });
      });
}

TEST_P(ThreadIdioms, AGridStrideLoopVisitsEachIndexInItsThread) {
  for (int step : {40, 120, 500}) {
    IRBuilder b("strides");
    Value n = b.size_var("n");
    Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {120});
    Value first = b.thread_axis(Axis::BlockX, 3) * 40 + b.thread_axis(Axis::ThreadX, 40);
    Var hash = b.var("hash", i64, 1);
    b.for_range(first + 2, n, step, [&](Value i) { hash = (hash * 3 + X[i]) % 1009; });
    out[first] = hash;
    Staged kernel = compiled(b);
    for (int64_t count : {0, 2, 3, 41, 122, 123, 1031}) {
      Ints x = random_ints(count, 0, 99);
      Guarded in(x);
      Longs got(120);
      kernel(in.span(), got);
      ASSERT_EQ(got, each(120,
                          [&](int64_t t) {
                            int64_t want = 1;
                            for (int64_t i = t + 2; i < count; i += step)
                              want = (want * 3 + x[i]) % 1009;
                            return want;
                          }))
          << count;
    }
  }
}

TEST_P(ThreadIdioms, AWarpSumsEachRow) {
  for (int lanes : warp_sizes()) {
    IRBuilder b("rows");
    Buffer ends = b.input("ends", i32, {9}), out = b.output("out", i64, {8});
    Value row = b.thread_axis(Axis::ThreadX, 8 * lanes) / lanes;
    Var sum = b.var("sum", i64, 0);
    b.for_range(ends[row] + b.lane(), ends[row + 1], lanes, [&](Value i) { sum += i; });
    Value total = b.warp_reduce(Reduce::Sum, sum);
    b.if_scope(b.lane() == 3, [&] { out[row] = total; });
    Ints at = {0, 0, 1, 32, 64, 97, 160, 224, 1000};
    Longs got(8);
    compiled(b, {.cpu_warp_size = lanes})(at, got);
    EXPECT_EQ(
        got, each(8, [&](int64_t r) { return (at[r + 1] - at[r]) * (at[r + 1] + at[r] - 1) / 2; }));
  }
}

TEST_P(ThreadIdioms, AGuardMayPickEveryEighthThread) {
  expect_blocks(
      [](const Thread &me) {
        me.b.if_scope(me.t % 8 == 5, [&] { me.S[me.t] = -1; });
        me.b.barrier();
        return me.S[me.t];
      },
      [](const Longs &, int64_t n) {
        return each(n, [](int64_t t) { return t % 8 == 5 ? -1 : t; });
      });
}

TEST_P(ThreadIdioms, AHistogramCountsEachKeyOnce) {
  IRBuilder b("histogram");
  Value n = b.size_var("n");
  Buffer keys = b.input("keys", u8, {n}), counts = b.output("counts", i32, {256});
  b.for_range(n - 1, -1, -1, Loop::Vectorize, [&](Value i) { b.atomic_add(counts[keys[i]], 1); });
  Staged kernel = compiled(b);
  for (int64_t count : extents(Loop::Vectorize)) {
    Ints numbers = random_ints(count, 0, 255), got(256), want(256);
    for (int key : numbers) ++want[key];
    kernel(std::vector<uint8_t>(numbers.begin(), numbers.end()), got);
    ASSERT_EQ(got, want) << count;
  }
}

} // namespace
} // namespace heddle
