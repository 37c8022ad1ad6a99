// Shared memory behaves as if a block's threads ran each statement together.
#include "Conformance/Threads.h"

namespace heddle {
namespace {

THREAD_SUITE(Lockstep);

TEST_P(Lockstep, AReadSeesAnEarlierWriteAndNoLaterOne) {
  expect_blocks(
      [](const Thread &me) {
        const auto &[b, t, n, S] = me;
        Value first = S[n - 1 - t];
        S[t] = first * 10;
        return first + S[(t + 1) % n];
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return n - 1 - t + (n - 1 - (t + 1) % n) * 10; });
      });
}

TEST_P(Lockstep, TheLaterOfTwoWritesStays) {
  expect_blocks(
      [](const Thread &me) {
        const auto &[b, t, n, S] = me;
        S[(t + 1) % n] = t + 100;
        S[n - 1 - t] += 1000;
        return S[t];
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return (t + n - 1) % n + 1100; });
      });
}

TEST_P(Lockstep, HoldsAcrossALoopsBackEdge) {
  for (Loop kind : {Loop::Serial, Loop::Unroll})
    expect_blocks(
        [&](const Thread &me) {
          Var sum = me.b.var("sum", i64, 0);
          me.b.for_range(0, min(me.n, 5), kind, [&](Value i) {
            sum += me.S[(me.t + 1) % me.n];
            me.S[me.t] = sum + i;
          });
          return Value(sum);
        },
        [](Longs s, int64_t n) {
          Longs sum(n);
          for (int64_t i = 0; i < std::min<int64_t>(n, 5); ++i) {
            sum = each(n, [&](int64_t t) { return sum[t] + s[(t + 1) % n]; });
            s = each(n, [&](int64_t t) { return sum[t] + i; });
          }
          return sum;
        });
}

TEST_P(Lockstep, HoldsInABranchThatHalfTheThreadsTake) {
  for (int lanes : warp_sizes())
    expect_blocks(
        [](const Thread &me) {
          me.b.if_scope(me.t % 2 == 0, [&] { me.S[me.t] = me.S[(me.t + 2) % me.n] + 100; });
          return me.S[me.t];
        },
        [](const Longs &, int64_t n) {
          return each(n, [&](int64_t t) { return t % 2 ? t : 100 + (t + 2) % n; });
        },
        {.cpu_warp_size = lanes});
}

TEST_P(Lockstep, ABarrierInDivergentCodeGivesARemarkWithBothAccesses) {
  if (on_check()) GTEST_SKIP() << "check keeps lockstep itself, and adds no barriers";
  for (bool is_loop : {false, true}) {
    IRBuilder b("remark");
    Buffer out = b.output("out", i64, {64});
    Value t = b.thread_axis(Axis::ThreadX, 64);
    Buffer S = b.allocate("S", i64, {64}, Scope::Shared);
    S[t] = t;
    b.barrier();
    constexpr int line = __LINE__;
    auto rotate = [&](auto...) {
      Value next = S[(t + 2) % 64];
      S[t] = next;
    };
    is_loop ? b.for_range(0, t % 4, rotate) : void(b.if_scope(t % 2 == 0, rotate));
    out[t] = S[t];
    auto names = [](int at) { return HasSubstr("LockstepTest.cpp:" + std::to_string(at)); };
    EXPECT_THAT(compiled(b).remarks(),
                testing::Contains(AllOf(HasSubstr(is_loop ? "loop" : "branch"), HasSubstr("'S'"),
                                        names(line + 2), names(line + 3))));
  }
}

TEST_P(Lockstep, TheIfArmRunsBeforeTheElseArm) {
  expect_blocks(
      [](const Thread &me) {
        auto take = [&](int k) { me.S[me.t] = me.S[(me.t + 1) % me.n] * 2 + k; };
        // The first arm changes what the condition read.
        me.b.if_scope(me.S[me.t] % 3 == 0, [&] { take(1); }).else_scope([&] {
          me.b.if_scope(me.t % 3 == 2, [&] { take(2); }).else_scope([&] { take(3); });
        });
        return me.S[me.n - 1 - me.t];
      },
      [](Longs s, int64_t n) {
        for (int k = 1; k <= 3; ++k)
          s = each(n,
                   [&](int64_t t) { return t % 3 == (4 - k) % 3 ? s[(t + 1) % n] * 2 + k : s[t]; });
        return Longs(s.rbegin(), s.rend());
      });
}

TEST_P(Lockstep, HoldsInALoopThatThreadsLeaveAtDifferentTimes) {
  for (Loop kind : {Loop::Serial, Loop::Unroll})
    expect_blocks(
        [&](const Thread &me) {
          me.b.for_range(0, me.t % 7, kind, [&](Value) { me.S[me.t] += me.S[(me.t + 1) % me.n]; });
          return me.S[(me.t + 1) % me.n];
        },
        [](Longs s, int64_t n) {
          for (int i = 0; i < 7; ++i)
            s = each(n, [&](int64_t t) { return s[t] + (i < t % 7 ? s[(t + 1) % n] : 0); });
          return each(n, [&](int64_t t) { return s[(t + 1) % n]; });
        });
}

TEST_P(Lockstep, HoldsAroundBreakAndContinue) {
  expect_blocks(
      [](const Thread &me) {
        IRBuilder &b = me.b;
        Var round = b.var("round", i64, 0);
        b.while_loop([&] { return round < 9; },
                     [&] {
                       round += 1;
                       Value next = me.S[(me.t + 1) % me.n];
                       b.if_scope((next + round) % 3 == 0, [&] { b.continue_loop(); });
                       me.S[me.t] = next + 1;
                       b.if_scope(next % 5 == 0, [&] { b.break_loop(); });
                     });
        return me.S[me.n - 1 - me.t] * 10 + round;
      },
      [](Longs s, int64_t n) {
        Longs left_in(n);
        for (int round = 1; round <= 9; ++round)
          s = each(n, [&](int64_t t) {
            int64_t next = s[(t + 1) % n];
            if (left_in[t] || (next + round) % 3 == 0) return s[t];
            if (next % 5 == 0) left_in[t] = round;
            return next + 1;
          });
        return each(n,
                    [&](int64_t t) { return s[n - 1 - t] * 10 + (left_in[t] ? left_in[t] : 9); });
      });
}

TEST_P(Lockstep, HoldsInLoopsInsideADivergentBranch) {
  expect_blocks(
      [](const Thread &me) {
        me.b.if_scope(me.t % 4 != 1, [&] {
          me.b.for_range(0, 3, [&](Value i) {
            me.b.for_range(i, me.t % 5, [&](Value j) { me.S[me.t] = me.S[me.n - 1 - me.t] + j; });
          });
        });
        return me.S[me.t];
      },
      [](Longs s, int64_t n) {
        for (int i = 0; i < 3; ++i)
          for (int j = i; j < 5; ++j)
            s = each(n,
                     [&](int64_t t) { return t % 4 != 1 && j < t % 5 ? s[n - 1 - t] + j : s[t]; });
        return s;
      });
}

TEST_P(Lockstep, AThreadThatSkipsABranchDoesNothingInIt) {
  expect_blocks(
      [](const Thread &me) {
        Var x = me.b.var("x", i64, -1);
        me.b.if_scope(me.t == 1, [&] {
          // In any other thread these indices lie far out of bounds.
          me.S[(me.t - 1) << 40] = 7;
          me.b.barrier();
          x = me.b.atomic_add(me.S[(me.t - 1) << 41], 1);
        });
        return x * 100 + me.S[0];
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return (t == 1 ? 700 : -100) + (n > 1 ? 8 : 0); });
      });
}

TEST_P(Lockstep, AThreadKeepsItsValuesAndArraysAcrossBarriers) {
  expect_blocks(
      [](const Thread &me) {
        const auto &[b, t, n, S] = me;
        Buffer own = b.allocate("own", i16, {3}, Scope::Local);
        for (int k = 0; k < 3; ++k) own[(t + k) % 3] = cast(i16, S[n - 1 - t] + k);
        Value odd = S[t] % 2 == 1, real = cast(f32, S[t]) / 2, uniform = S[n - 1];
        S[t] = 0;
        b.barrier();
        return own[S[0] + 1] + select(odd, cast(i64, real * 2), uniform) * 10'000;
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) {
          return n - 1 - t + (4 - t % 3) % 3 + (t % 2 ? t : n - 1) * 10'000;
        });
      });
}

TEST_P(Lockstep, ALoopOfAnyKindRunsWithinEachThread) {
  for (Loop kind : loop_kinds)
    expect_blocks(
        [&](const Thread &me) {
          auto term = [&](Value i) { return me.S[me.t - i]; };
          Value sum = me.b.reduce(Reduce::Sum, 0, min(me.t, 20), kind, term);
          me.S[me.t] = sum;
          return me.S[me.n - 1 - me.t];
        },
        [](const Longs &, int64_t n) {
          return each(n, [&](int64_t reader) {
            int64_t t = n - 1 - reader, count = std::min<int64_t>(t, 20);
            return count * t - count * (count - 1) / 2;
          });
        });
}

TEST_P(Lockstep, AnAtomicIsOneStatement) {
  expect_blocks(
      [](const Thread &me) {
        const auto &[b, t, n, S] = me;
        Buffer count = b.allocate("count", i32, {}, Scope::Shared);
        count.at({}) = 0;
        b.atomic_add(count.at({}), 2);
        b.atomic_max(S[t / 4], t);
        return count.at({}) * 10'000 + b.atomic_load(S[t / 4]);
      },
      [](const Longs &, int64_t n) {
        return each(n, [&](int64_t t) { return n * 20'000 + std::min(t | 3, n - 1); });
      });
}

} // namespace
} // namespace heddle
