#include "Conformance/Threads.h"

#include <cmath>

namespace heddle {
namespace {

THREAD_SUITE(Warps);

/// The sum of `term` over the threads, of `n`, in the warp of thread `t`.
int64_t warp_sum(int64_t t, int64_t n, int lanes, const std::function<int64_t(int64_t)> &term) {
  uint64_t sum = 0;
  for (int64_t u = t - t % lanes; u < std::min(n, t - t % lanes + lanes); ++u) sum += term(u);
  return int64_t(sum);
}

TEST_P(Warps, AreConsecutiveThreadsWithXCountingFastest) {
  for (int lanes : warp_sizes()) {
    IRBuilder b("numbers");
    Buffer out = b.output("out", i64, {105});
    Value z = b.thread_axis(Axis::ThreadZ, 3), y = b.thread_axis(Axis::ThreadY, b.scalar("y", i64));
    Value t = (z * 7 + y) * 5 + b.thread_axis(Axis::ThreadX, 5);
    Buffer firsts = b.allocate("firsts", i64, {ceildiv(105, b.warp_size())}, Scope::Shared);
    firsts[t / b.warp_size()] = b.shuffle(t, 0);
    out[t] = firsts[t / b.warp_size()] * 100 + b.lane();
    Longs got(105);
    compiled(b, {.cpu_warp_size = lanes})(got, 7);
    EXPECT_EQ(got, each(105, [&](int64_t i) { return (i - i % lanes) * 100 + i % lanes; }));
  }
}

TEST_P(Warps, APartialOneMixesNothingIntoAReduction) {
  for (int lanes : warp_sizes())
    for (DType type : {i8, u16, i32, i64, f32, f64}) {
      IRBuilder b("partial");
      Buffer out = b.output("out", i64, {66});
      Value t = b.thread_axis(Axis::ThreadX, 11);
      auto reduce = [&](Reduce how, const Value &v) {
        out[int(how) * 11 + t] = cast(i64, b.warp_reduce(how, cast(type, v)));
      };
      int sign = type == u16 ? 1 : -1;
      reduce(Reduce::Sum, (5 + t) * sign);
      reduce(Reduce::Product, select(t % 3 == 0, 3, 1));
      reduce(Reduce::Min, 5 + t);
      reduce(Reduce::Max, (5 + t) * sign);
      if (!is_float(type)) reduce(Reduce::And, t | 48), reduce(Reduce::Or, t);
      Longs got(66), want = {110 * sign, 81, 5, type == u16 ? 15 : -5, 48, 15};
      if (is_float(type)) want[4] = want[5] = 0;
      compiled(b, {.cpu_warp_size = lanes})(got);
      EXPECT_EQ(got, each(66, [&](int64_t i) { return want[i / 11]; })) << to_string(type);
    }
}

TEST_P(Warps, ASumOfWarpsDoesNotDependOnTheirSize) {
  for (int lanes : warp_sizes()) {
    IRBuilder b("total");
    Buffer part = b.output("part", f32, {2}), total = b.output("total", f32, {1});
    Value t = b.thread_axis(Axis::ThreadX, 64);
    Value sum = b.warp_reduce(Reduce::Sum, cast(f32, t + 1));
    b.if_scope(t % b.warp_size() == 0, [&] {
      part[t / b.warp_size()] = sum;
      b.atomic_add(total[0], sum);
    });
    std::vector<float> parts(2), totals(1);
    compiled(b, {.cpu_warp_size = lanes})(parts, totals);
    EXPECT_EQ(totals[0], 2080);
    EXPECT_EQ(parts, (lanes == 32 ? std::vector{528.F, 1552.F} : std::vector{2080.F, 0.F}));
  }
}

TEST_P(Warps, InactiveLanesAddNothingWhateverInsertBarriersSays) {
  for (int lanes : warp_sizes())
    expect_blocks(
        [](const Thread &me) {
          return me.b.if_then_else(
              me.t % 3 == 0, [&] { return me.b.warp_reduce(Reduce::Sum, me.t + 1); },
              [&] { return cast(i64, me.b.ballot(me.t % 5 != 0)); });
        },
        [&](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) {
            return warp_sum(t, n, lanes, [&](int64_t u) {
              if (t % 3 == 0) return u % 3 == 0 ? u + 1 : 0;
              return int64_t(u % 3 != 0 && u % 5 != 0) << u % lanes;
            });
          });
        },
        {.insert_barriers = lanes == 32, .cpu_warp_size = lanes});
}

TEST_P(Warps, InALoopCoverTheLanesThatAreStillInIt) {
  for (int lanes : warp_sizes())
    expect_blocks(
        [](const Thread &me) {
          return me.b.reduce(Reduce::Sum, 0, me.t % 6, Loop::Unroll, [&](Value i) {
            return me.b.warp_reduce(Reduce::Sum, me.t + i) + cast(i64, popcount(me.b.ballot(true)));
          });
        },
        [&](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) {
            int64_t sum = 0;
            for (int i = 0; i < t % 6; ++i)
              sum += warp_sum(t, n, lanes, [&](int64_t u) { return i < u % 6 ? u + i + 1 : 0; });
            return sum;
          });
        },
        {.insert_barriers = lanes == 64, .cpu_warp_size = lanes});
}

TEST_P(Warps, ABallotMayDecideALoop) {
  for (int lanes : warp_sizes())
    expect_blocks(
        [](const Thread &me) {
          Var x = me.b.var("x", i64, me.t);
          me.b.while_loop([&] { return me.b.ballot(x > 40) != 0; }, [&] { x /= 2; });
          return Value(x);
        },
        [&](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) {
            for (int64_t last = std::min(t | (lanes - 1), n - 1); last > 40; last /= 2) t /= 2;
            return t;
          });
        },
        {.cpu_warp_size = lanes});
}

TEST_P(Warps, AMinimumOrdersZerosAndKeepsNaN) {
  IRBuilder b("least");
  Buffer X = b.output("X", f32, {70});
  Value t = b.thread_axis(Axis::ThreadX, 70);
  X[t] = b.warp_reduce(Reduce::Min, X[t]);
  Function function = b.finish();
  for (int lanes : warp_sizes()) {
    std::vector<float> got(70);
    got[40] = NAN, got[3] = -0.F;
    Staged(function, device(), {.cpu_warp_size = lanes})(got);
    for (int i = 0; i < 70; ++i) {
      EXPECT_EQ(std::isnan(got[i]), i / lanes == 40 / lanes) << i;
      EXPECT_TRUE(std::isnan(got[i]) || std::signbit(got[i]) == (i < lanes)) << i;
    }
  }
}

TEST_P(Warps, AShuffleFromAMissingOrInactiveLaneGivesTheCallersValue) {
  const Longs operands = {0, 1, 2, 16, 31, 32, 63, 64, -1, (int64_t(1) << 32) + 1, INT64_MIN};
  for (int lanes : warp_sizes())
    for (DType type : {u8, f64}) {
      IRBuilder b("shuffles");
      Value n = b.size_var("n");
      Buffer K = b.input("K", i64, {n}), out = b.output("out", i64, {4 * n});
      Value t = b.thread_axis(Axis::ThreadX, n);
      b.if_scope(t % 7 != 3, [&] {
        Value own = cast(type, t), k = K[t];
        out[t * 4] = cast(i64, b.shuffle(own, k));
        out[t * 4 + 1] = cast(i64, b.shuffle_up(own, k));
        out[t * 4 + 2] = cast(i64, b.shuffle_down(own, k));
        out[t * 4 + 3] = cast(i64, b.shuffle_xor(own, k));
      });
      Staged kernel = compiled(b, {.cpu_warp_size = lanes});

      for (int64_t count : {1, 11, 64, 100})
        for (size_t first = 0; first < operands.size(); ++first) {
          Longs k = each(count, [&](int64_t i) { return operands[(first + i) % operands.size()]; });
          Longs got(4 * count, -1);
          kernel(k, got);
          auto want = [&](int64_t i) {
            int64_t me = i / 4;
            uint64_t lane = me % lanes, operand = k[me];
            uint64_t from =
                std::array{operand, lane - operand, lane + operand, lane ^ operand}[i % 4];
            auto source = int64_t(me - lane + from);
            bool is_there = from < uint64_t(lanes) && source < count && source % 7 != 3;
            return me % 7 == 3 ? -1 : is_there ? source : me;
          };
          ASSERT_EQ(got, each(4 * count, want)) << lanes << " lanes, " << count << " threads";
        }
    }
}

TEST_P(Warps, AScanByShuffles) {
  for (int lanes : warp_sizes())
    expect_blocks(
        [](const Thread &me) {
          Value sum = me.t;
          for (int delta = 1; delta < 64; delta *= 2)
            sum = sum + select(me.b.lane() >= delta, me.b.shuffle_up(sum, delta), 0);
          return sum;
        },
        [&](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) { return warp_sum(t, t + 1, lanes, std::identity()); });
        },
        {.cpu_warp_size = lanes});
}

} // namespace
} // namespace heddle
