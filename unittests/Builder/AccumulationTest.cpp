// Which loops `finish` refuses because their iterations accumulate into one element.
#include "Builder/Fixture.h"

namespace heddle {
namespace {

using Accumulation = BuilderTest;

TEST_F(Accumulation, NamesTheStoreAndTheLoop) {
  std::string message = refusal([&] {
    b.for_range(0, 8, Loop::Vectorize, [&](Value j) {
      Value term = A[j];
      out[0] += term;
    });
    b.finish();
  });
  EXPECT_THAT(message, blames("+3", "loop at +1", "'out'", "b.reduce or an atomic"));
}

/// A function for one case to fill.
struct Case {
  void loop(const Operand &begin, const Operand &end, const LoopBody &body) {
    b.for_range(begin, end, Loop::Parallel, body);
  }
  void each(const LoopBody &body) { loop(0, n, body); }
  void eight(const LoopBody &body) { loop(0, 8, body); }
  /// A body that adds to `out[0]`.
  LoopBody add() {
    return [this](Value i) { out[0] += A[i]; };
  }
  void add_if(const Operand &condition, const Value &i) {
    b.if_scope(condition, [&] { add()(i); });
  }

  IRBuilder b{"f"};
  Value n = b.size_var("n"), k = b.scalar("k", i32), flag = b.scalar("flag", boolean);
  Buffer A = b.input("A", i32, {n}), out = b.output("out", i32, {n}), B = b.output("B", i32, {n});
};

std::string verdict(const std::function<void(Case &)> &fill) {
  Case c;
  fill(c);
  return error_of([&] { ir::verify(c.b.finish()); });
}

#define EXPECT_WRONG(...)                                                                          \
  EXPECT_THAT(verdict([](Case &c) { __VA_ARGS__; }), HasSubstr("accumulate"))
#define EXPECT_RIGHT(...) EXPECT_EQ(verdict([](Case &c) { __VA_ARGS__; }), "no error")

TEST_F(Accumulation, IsFoundHoweverThePlaceIsWritten) {
  EXPECT_WRONG(c.each([&](Value i) { c.out[c.k + 1] = max(c.out[c.k + 1], c.A[i]); }));
  EXPECT_WRONG(c.each([&](Value) { c.out[c.A[3]] = c.out[c.A[3]] + 1; }));
  EXPECT_WRONG(c.each([&](Value i) { c.b.for_range(0, 4, [&](Value j) { c.out[j] += c.A[i]; }); }));
  EXPECT_WRONG(c.each([&](Value i) { c.each([&](Value j) { c.out[i] += c.A[j]; }); }));
  EXPECT_WRONG(Buffer T = c.b.allocate("T", i32, {1}, Scope::Local);
               c.each([&](Value) { T[0] += 1; }));
  EXPECT_WRONG(c.each([&](Value i) { c.out[0] = c.b.var("t", i32, c.out[0]) + c.A[i]; }));
}

TEST_F(Accumulation, IsFoundUnderBoundsAndGuardsThatAllowTwoIterations) {
  EXPECT_WRONG(c.loop(0, 2, c.add()));
  EXPECT_WRONG(c.loop(0, c.k, c.add()));
  EXPECT_WRONG(c.loop(c.k * 4, c.k * 4 + 4, c.add()));
  EXPECT_WRONG(c.b.for_range(0, c.n - 1, [&](Value r) { c.loop(c.A[r], c.A[r + 1], c.add()); }));
  EXPECT_WRONG(c.b.if_scope(c.n > 0, [&] { c.each(c.add()); }));
  EXPECT_WRONG(c.each([&](Value i) { c.add_if(c.flag, i); }));
  EXPECT_WRONG(Var v = c.b.var("v", i32, 0);
               c.b.while_loop([&] { return v < c.k; }, [&] { c.each(c.add()); }));
  EXPECT_WRONG(c.b.while_loop([&] { return c.B[0] > 0; }, [&] { c.eight(c.add()); }));
}

TEST_F(Accumulation, IsNotAnUpdateOfAnIterationsOwnElement) {
  EXPECT_RIGHT(c.b.for_range(0, c.n, Loop::Unroll, c.add()));
  EXPECT_RIGHT(c.each([&](Value i) { c.out[i] += 1; }));
  EXPECT_RIGHT(c.each([&](Value i) { c.out[c.A[i]] += 1; }));
  EXPECT_RIGHT(c.each([&](Value i) { c.out[c.b.var("v", i64, i)] += 1; }));
  EXPECT_RIGHT(c.each([&](Value i) { c.b.for_range(i, i + 1, [&](Value j) { c.out[j] += 1; }); }));
  EXPECT_RIGHT(c.each([&](Value) { c.b.allocate("T", i32, {1}, Scope::Global)[0] += 1; }));
  EXPECT_RIGHT(c.each([&](Value i) { c.out[i + 1] = c.out[0]; }));
}

TEST_F(Accumulation, IsNotAnAtomicNorWhatItIndexes) {
  EXPECT_RIGHT(c.each([&](Value i) { c.b.atomic_add(c.out[0], c.A[i]); }));
  EXPECT_RIGHT(c.eight([&](Value) { c.out[c.b.atomic_add(c.B[0], 1)] += 1; }));
  EXPECT_RIGHT(c.eight([&](Value i) { c.add_if(c.b.atomic_exchange(c.B[0], 1) == 0, i); }));
  EXPECT_RIGHT(c.b.thread_axis(Axis::ThreadX, 1);
               c.eight([&](Value i) { c.out[c.b.shuffle(i, 0)] += 1; }));
}

TEST_F(Accumulation, IsFoundInALoopWithinAThread) {
  EXPECT_WRONG(c.b.thread_axis(Axis::ThreadX, c.k); c.each(c.add()));
  EXPECT_WRONG(c.loop(c.b.thread_axis(Axis::ThreadX, 1), c.b.warp_size(), c.add()));
  EXPECT_RIGHT(Value t = c.b.thread_axis(Axis::ThreadX, 1); c.loop(t, t + 1, c.add()));
}

TEST_F(Accumulation, IsNotAStoreOfOneSameValue) {
  EXPECT_RIGHT(c.each([&](Value) { c.out[0] = 1; }));
  EXPECT_RIGHT(c.each([&](Value) { c.out[0] = c.out[1] + 1; }));
  EXPECT_RIGHT(c.each([&](Value i) {
    c.b.if_scope(c.flag, [&] { c.B[i] = c.out[0]; }).else_scope([&] { c.out[0] = 1; });
  }));
}

TEST_F(Accumulation, IsNotWhatOnlyOneIterationMayDo) {
  EXPECT_RIGHT(c.eight([&](Value i) { c.add_if(i == 0, i); }));
  EXPECT_RIGHT(c.eight([&](Value i) { c.add_if(c.A[i] > 0, i); }));
  EXPECT_RIGHT(c.eight([&](Value i) { c.add_if(false, i); }));
  EXPECT_RIGHT(c.eight([&](Value i) { c.b.for_range(i, 1, [&](Value) { c.add()(i); }); }));
  EXPECT_RIGHT(c.eight([&](Value i) {
    c.b.if_scope(i > 0, [&] { c.b.continue_loop(); });
    c.add()(i);
  }));
  EXPECT_RIGHT(c.eight([&](Value i) {
    c.b.for_range(0, 4, [&](Value j) {
      c.add_if(j == 1, i);
      c.b.if_scope(i > 0, [&] { c.b.break_loop(); });
    });
  }));
}

TEST_F(Accumulation, IsNotInALoopOfOneIteration) {
  EXPECT_RIGHT(c.loop(3, 4, c.add()));
  EXPECT_RIGHT(c.loop(c.k, c.k + 1, c.add()));
  EXPECT_RIGHT(c.loop(0, min(c.n, 1), c.add()));
  EXPECT_RIGHT(c.b.for_range(0, c.n, c.n, Loop::Parallel, c.add()));
  EXPECT_RIGHT(Value m = c.b.size_var("m", 1); c.b.input("M", i32, {m}); c.loop(0, m, c.add()));
  EXPECT_RIGHT(Var v = c.b.var("v", i32, c.B[0]); c.loop(v, v + 1, c.add()));
  EXPECT_RIGHT(c.b.if_scope(c.n < 2, [&] { c.each(c.add()); }));
  EXPECT_RIGHT(c.each([&](Value i) { c.add_if(c.n == 1, i); }));
  EXPECT_RIGHT(c.b.if_scope(false, [&] { c.eight(c.add()); }));
  EXPECT_RIGHT({
    Var end = c.b.var("end", i32, 8);
    c.b.for_range(0, 7, [&](Value) { end -= 1; });
    c.loop(0, end, c.add());
  });
}

} // namespace
} // namespace heddle
