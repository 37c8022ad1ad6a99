// Loops, jumps and mutable state in serial code.
#include "Conformance/Suite.h"

namespace heddle {
namespace {

CONFORMANCE_SUITE(ControlFlow);

TEST_P(ControlFlow, ContinueStillCountsInALoopThatAlsoBreaks) {
  for (Loop kind : {Loop::Serial, Loop::Unroll}) {
    IRBuilder b("jumps");
    Value stop = b.scalar("stop", i32);
    Buffer out = b.output("out", i64, {4});
    auto step = [&](Var &sum, const Value &i, const Operand &last) {
      b.if_scope(i % 2 == 0, [&] { b.continue_loop(); });
      sum += i;
      b.if_scope(i >= last, [&] { b.break_loop(); });
    };
    int slot = 0;
    for (const Operand &last : {Operand(stop), Operand(5)}) {
      Var counted = b.var("counted", i64, 0), repeated = counted, next = counted;
      b.for_range(0, 10, kind, [&](Value i) { step(counted, i, last); });
      b.while_loop([&] { return next < 10; },
                   [&] {
                     Value i = next;
                     next += 1;
                     step(repeated, i, last);
                   });
      out[slot++] = counted;
      out[slot++] = repeated;
    }
    Staged kernel = compiled(b);
    Longs got(4);
    kernel(5, got);
    EXPECT_EQ(got, (Longs{9, 9, 9, 9}));
    kernel(99, got);
    EXPECT_EQ(got, (Longs{25, 25, 9, 9}));
  }
}

TEST_P(ControlFlow, AValueHoldsWhatWasReadBeforeItsPlaceChanged) {
  for (Loop kind : loop_kinds) {
    IRBuilder b("snapshot");
    Buffer A = b.output("A", i32, {2}), B = b.output("B", i32, {2}), C = b.output("C", i32, {2});
    b.for_range(0, 2, kind, [&](Value i) {
      auto element = A[i];
      Var variable = b.var("variable", i32, element);
      Value v = max(A[i], 2), read = variable;
      A[i] = v * 3;
      variable = 0;
      B[i] = v + 1;
      C[i] = element + read + variable;
    });
    Ints a = {6, -5}, second(2), third(2);
    compiled(b)(a, second, third);
    EXPECT_EQ(a, (Ints{18, 6}));
    EXPECT_EQ(second, (Ints{7, 3}));
    EXPECT_EQ(third, (Ints{12, -10}));
  }
}

TEST_P(ControlFlow, ALoadSeesAStoreThroughAnotherIndex) {
  IRBuilder b("aliases");
  Value j = b.scalar("j", i64);
  Buffer out = b.output("out", i32, {3});
  Buffer T = b.allocate("T", i32, {2}, Scope::Local);
  for (const Buffer &M : {T, out}) {
    M[0] = 1;
    b.for_range(0, 3, [&](Value) { M[j] = M[0] * 2; });
  }
  out[2] = T[0] + out[0];
  Staged kernel = compiled(b);
  Ints got(3);
  kernel(0, got);
  EXPECT_EQ(got, (Ints{8, 0, 16}));
  kernel(1, got);
  EXPECT_EQ(got, (Ints{1, 2, 2}));
}

TEST_P(ControlFlow, ThingsWithOneNameStayApart) {
  IRBuilder b("k");
  Value rounds = b.scalar("k", i64);
  Buffer out = b.output("k", i64, {2});
  Var first = b.var("k", i64, 0);
  b.for_range(0, 3, [&](Value i) { first += i; });
  Var second = b.var("k", i64, 0);
  b.while_loop([&] { return second < rounds; },
               [&] {
                 first += 100;
                 second += 1;
               });
  out[0] = first;
  out[1] = second;
  Function built = b.finish();
  for (const Function &function : {built, parse(to_string(built))}) {
    Longs got(2);
    Staged(function, device())(4, got);
    EXPECT_EQ(got, (Longs{403, 4}));
  }
}

struct Range {
  int64_t begin, end, step, count, sum;
};

constexpr Range ranges[] = {
    {9, -1, -4, 3, 15},
    {0, 10, -1, 0, 0},
    {5, 5, 1, 0, 0},
    {0, 33, 2, 17, 272},
    {10, 0, 3, 0, 0},
    {0, 4, 0, 0, 0},
    // The step after the last one would overflow, and so would the distance.
    {INT64_MAX - 1, INT64_MAX, 5, 1, INT64_MAX - 1},
    {INT64_MIN + 2, INT64_MIN, -3, 1, INT64_MIN + 2},
    {-INT64_MAX, INT64_MAX, INT64_MAX, 2, -INT64_MAX},
    {INT64_MAX, INT64_MIN, INT64_MIN, 2, INT64_MAX - 1},
};

TEST_P(ControlFlow, AStepHasEitherSignAndZeroRunsNothing) {
  for (Loop kind : {Loop::Serial, Loop::Unroll}) {
    for (const Range &range : ranges) {
      IRBuilder b("steps");
      Value begin = b.scalar("begin", i64), end = b.scalar("end", i64),
            step = b.scalar("step", i64);
      Buffer out = b.output("out", i64, {6});
      Longs want, got(6);
      auto tally = [&](const Operand &from, const Operand &to, const Operand &by) {
        Var count = b.var("count", i64, 0), sum = count;
        b.for_range(from, to, by, kind, [&](Value i) {
          count += 1;
          sum += i;
        });
        out[want.size()] = count;
        out[want.size() + 1] = sum;
        want.insert(want.end(), {range.count, range.sum});
      };
      tally(begin, end, step);
      if (range.step == 0) {
        EXPECT_THAT(error_of([&] { tally(begin, end, 0); }), HasSubstr("step cannot be 0"));
      } else {
        tally(begin, end, range.step);
        tally(range.begin, range.end, range.step);
      }
      want.resize(6);
      compiled(b)(range.begin, range.end, range.step, got);
      EXPECT_EQ(got, want) << range.begin << ".." << range.end << " step " << range.step;
    }
  }
}

TEST_P(ControlFlow, BoundsAreReadOnceAndAConditionEachTime) {
  IRBuilder b("bounds");
  Buffer out = b.output("out", i32, {3});
  Var step = b.var("step", i32, 1);
  b.for_range(0, out[0], step, [&](Value) {
    out[0] += 1;
    step += 1;
  });
  // The condition has an effect of its own.
  b.while_loop([&] { return out[1] += 1, out[1] < out[0]; }, [&] { out[2] += 1; });
  Ints got = {3, 0, 0};
  compiled(b)(got);
  EXPECT_EQ(got, (Ints{6, 6, 5}));
}

TEST_P(ControlFlow, AJumpLeavesScopesButOnlyTheInnermostLoop) {
  for (Loop kind : {Loop::Serial, Loop::Unroll}) {
    IRBuilder b("nested");
    Value size = b.scalar("size", i64);
    Buffer out = b.output("out", i64, {1});
    b.for_range(0, 4, kind, [&](Value i) {
      b.for_range(0, 4, kind, [&](Value j) {
        b.scope([&] {
          Buffer T = b.allocate("T", i64, {size}, Scope::Global);
          T[j] = j + 1;
          b.if_scope(j > i, [&] { b.break_loop(); });
          out[0] += T[j];
        });
      });
      b.if_scope(i == 2, [&] { b.continue_loop(); });
      out[0] += 100;
    });
    Longs got(1);
    compiled(b)(4, got);
    EXPECT_EQ(got[0], 1 + 3 + 6 + 10 + 300);
  }
}

} // namespace
} // namespace heddle
