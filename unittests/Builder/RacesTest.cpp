// Which loops `finish` refuses because their iterations are certain to race.
#include "Builder/Fixture.h"

#include <functional>
#include <string>
#include <vector>

namespace heddle {
namespace {

using Accumulation = BuilderTest;
using Races = BuilderTest;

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
  EXPECT_WRONG(c.b.require(c.n < 100, "too long"); c.each(c.add()));
  EXPECT_WRONG(c.b.if_scope(c.k == 12345, [&] { c.each(c.add()); }));
  EXPECT_WRONG(
      c.b.for_range(0, 4, [&](Value t) { c.b.if_scope(t == 3, [&] { c.eight(c.add()); }); }));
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
  EXPECT_RIGHT(c.b.for_range(0, 0, [&](Value) { c.eight(c.add()); }));
  EXPECT_RIGHT(c.b.require(c.n < 2, "too long"); c.each(c.add()));
  EXPECT_RIGHT({
    Var end = c.b.var("end", i32, 8);
    c.b.for_range(0, 7, [&](Value) { end -= 1; });
    c.loop(0, end, c.add());
  });
}

TEST_F(Races, NameTheWriteTheIterationsAndTheElement) {
  std::string message = refusal([&] {
    b.for_range(1, n, Loop::Vectorize, [&](Value i) {
      Value before = out[i - 1];
      out[i] += before;
    });
    b.finish();
  });
  EXPECT_THAT(message, blames("+3", "loop at +1 must be independent",
                              "the one with index 1 writes element [1] of 'out' and the one with "
                              "index 2 reads it at +2;"));
}

TEST_F(Races, NameACallIfTheLoopMustBeLong) {
  b.for_range(0, n, Loop::Parallel, [&](Value i) { out[i % 8] = cast(i32, i); });
  EXPECT_THAT(error_of([&] { b.finish(); }),
              AllOf(HasSubstr("index 8 writes another value"), HasSubstr("in a call with n = ")));
}

/// A function whose loops count with `i` and `j`. Y is long enough for every case.
struct Nest {
  void with_i(const Operand &begin, const Operand &end, int step, Loop kind, const Body &body) {
    b.for_range(begin, end, step, kind, [&](Value index) { i = index, body(); });
  }
  void with_j(const Operand &begin, const Operand &end, int step, Loop kind, const Body &body) {
    b.for_range(begin, end, step, kind, [&](Value index) { j = index, body(); });
  }

  IRBuilder b{"f"};
  Value n = b.size_var("n"), m = b.size_var("m"), length = b.size_var("length");
  Value k = b.scalar("k", i64), flag = b.scalar("flag", boolean), i, j;
  Buffer A = b.input("A", i64, {length}), Y = b.output("Y", i64, {length});
  Buffer M = b.output("M", i64, {n, m}), S = b.output("S", i64, {n, n});
};

#define VERDICT(...)                                                                               \
  error_of([] {                                                                                    \
    struct : Nest {                                                                                \
      void fill() { __VA_ARGS__; }                                                                 \
    } nest;                                                                                        \
    nest.fill();                                                                                   \
    nest.b.finish();                                                                               \
  })
#define EXPECT_RACE(...) EXPECT_THAT(VERDICT(__VA_ARGS__), HasSubstr("must be independent"))
#define EXPECT_KEPT(...) EXPECT_EQ(VERDICT(__VA_ARGS__), "no error")
#define PAR(v, begin, end, ...) with_##v(begin, end, 1, Loop::Parallel, [&] { __VA_ARGS__; })
#define SEQ(v, begin, end, ...) with_##v(begin, end, 1, Loop::Serial, [&] { __VA_ARGS__; })
#define STEP(begin, end, step, ...) with_i(begin, end, step, Loop::Vectorize, [&] { __VA_ARGS__; })
#define WHEN(condition, ...) b.if_scope(condition, [&] { __VA_ARGS__; })

TEST_F(Races, AreFoundAtAnyDistance) {
  EXPECT_RACE(PAR(i, 1, 100, Y[i] += Y[i - 1]));
  EXPECT_RACE(PAR(i, 1, k, Y[i] += Y[i - 1]));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = Y[i + 1]));
  EXPECT_RACE(PAR(i, 17, n, Y[i] = Y[i - 17]));
  EXPECT_RACE(PAR(i, 0, n, Y[i + 1000] = Y[i]));
  EXPECT_RACE(PAR(i, 0, 1001, Y[i + 1000] = Y[i]));
  EXPECT_RACE(PAR(i, k, k + 100, Y[i] = Y[i + 99]));
  EXPECT_RACE(PAR(i, 0, n, Y[i + k] = Y[i + k + 30]));
  EXPECT_RACE(PAR(i, 0, n, Y[3 * i] = Y[2 * i + 1001]));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = Y[i + n / 2]));
  EXPECT_RACE(PAR(i, 0, n, Y[i] -= Y[n - 1]));
  EXPECT_RACE(PAR(i, 0, n, Y[n - 1 - i] = Y[i]));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = Y[(i + 1) % n]));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = Y[min(i + 5, n - 1)]));
  EXPECT_RACE(PAR(i, m, n * m, Y[i] += Y[i - 1]));
  EXPECT_RACE(STEP(0, n, 3, Y[i] = Y[i + 300]));
  EXPECT_RACE(STEP(n, 0, -1, Y[i] = Y[i - 1]));
  EXPECT_RACE(Value count = b.scalar("count", i32); Buffer Z = b.output("Z", f32, {count});
              PAR(i, 40, count, Z[i] = Z[i - 40]));

  EXPECT_KEPT(PAR(i, 0, 1000, Y[i + 1000] = Y[i]));
  EXPECT_KEPT(PAR(i, 0, n, Y[i] = Y[i + n]));
  EXPECT_KEPT(PAR(i, 0, n / 2, Y[n - 1 - i] = Y[i]));
  EXPECT_KEPT(PAR(i, 0, n, Y[2 * i] = Y[2 * i + 1]));
  EXPECT_KEPT(STEP(0, n, 3, Y[i] = Y[i + 301]));
  EXPECT_KEPT(SEQ(i, 1, n, Y[i] += Y[i - 1]));
}

TEST_F(Races, AreFoundWhereIterationsShareAnElement) {
  EXPECT_RACE(PAR(i, 0, 100, Y[i / 2] += 1));
  EXPECT_RACE(PAR(i, 0, n, Y[i % 8] += A[i]));
  EXPECT_RACE(PAR(i, 0, n, Y[i % 1000] += A[i]));
  EXPECT_RACE(PAR(i, 0, n * m, Y[i & 15] += 1));
  EXPECT_RACE(PAR(i, 0, n * m, Y[i / m] += 1));
  EXPECT_RACE(PAR(i, 7, n, Y[i >> 3] += 1));
  EXPECT_RACE(PAR(i, 0, 100, Y[i * i % 101] += 1));
  EXPECT_RACE(PAR(i, 0, n, Y[A[i / 2]] += 1));
  EXPECT_RACE(PAR(i, 0, n, Y[cast(i32, i) / 2] += 1));

  EXPECT_KEPT(PAR(i, 0, 8, Y[i % 8] += 1));
  EXPECT_KEPT(PAR(i, 0, n, Y[i ^ 1] += 1));
  EXPECT_KEPT(PAR(i, 0, n, Y[(i + 1) % n] += 1));
  EXPECT_KEPT(PAR(i, 0, n * m, M(i / m, i % m) += 1));
  EXPECT_KEPT(STEP(0, n, 2, Y[i / 2] += 1));
}

TEST_F(Races, AreFoundOnEitherLoopOfANest) {
  EXPECT_RACE(PAR(i, 0, n, SEQ(j, 0, n, S(i, j) = S(j, i))));
  EXPECT_RACE(PAR(i, 1, n - 1, SEQ(j, 1, m - 1, M(i, j) = M(i - 1, j) + M(i, j + 1))));
  EXPECT_RACE(SEQ(i, 1, n - 1, PAR(j, 1, m - 1, M(i, j) = M(i - 1, j) + M(i, j + 1))));
  EXPECT_RACE(PAR(i, 0, n, SEQ(j, 0, m, WHEN((i > 1) & (j > 1), M(i, j) = M(i - 2, j - 2)))));
  EXPECT_RACE(PAR(i, 17, n, SEQ(j, 0, m, Y[i * m + j] = Y[(i - 17) * m + j])));
  EXPECT_RACE(PAR(i, 1, n, SEQ(j, 0, m - 3, Y[i * m + j] = Y[(i - 1) * m + j + 3])));
  EXPECT_RACE(PAR(i, 0, n, SEQ(j, 0, m, Y[i + j] += 1)));
  EXPECT_RACE(PAR(i, 0, n, SEQ(j, 0, 100, Y[64 * i + j] += 1)));
  EXPECT_RACE(SEQ(j, 0, 4, PAR(i, 0, n, Y[i] += Y[i + j])));
  EXPECT_RACE(SEQ(j, 0, k, PAR(i, 1, n, Y[i] += Y[i - 1])));
  EXPECT_RACE(SEQ(j, 0, 5, PAR(i, 1 << j, n, Y[i] += Y[i - (1 << j)])));
  EXPECT_RACE(SEQ(j, 0, n, PAR(i, 0, j, Y[i % 8] += 1)));

  EXPECT_KEPT(SEQ(i, 0, n, PAR(j, 0, n, S(i, j) = S(j, i))));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, i, S(i, j) = S(j, i))));
  EXPECT_KEPT(SEQ(i, 1, n, PAR(j, 1, m, M(i, j) = M(i - 1, j - 1))));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 1, m, Y[i * m + j] += Y[i * m + j - 1])));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, 64, Y[64 * i + j] += 1)));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, n, Y[cast(u32, i) * cast(u32, n) + cast(u32, j)] += 1)));
  EXPECT_KEPT(SEQ(j, 0, n, PAR(i, j + 1, n, S(i, j) /= S(j, j))));
  EXPECT_KEPT(SEQ(j, 0, 5, PAR(i, 0, 16 >> j, Y[i] += Y[i + (16 >> j)])));
}

TEST_F(Races, FollowGuardsAndJumps) {
  EXPECT_RACE(PAR(i, 0, n, WHEN(i > 0, Y[i] += Y[i - 1])));
  EXPECT_RACE(PAR(i, 0, n, WHEN(i + 1 < m, Y[i] += Y[i + 1])));
  EXPECT_RACE(PAR(i, 0, n, WHEN(i >= 500, Y[i] += Y[i - 17])));
  EXPECT_RACE(PAR(i, 0, n, WHEN(i % 100 == 7, Y[0] += 1)));
  EXPECT_RACE(PAR(i, 0, n, WHEN(i == 50, Y[0] = 1); Y[i + 1] = Y[0]));
  EXPECT_RACE(PAR(i, 0, n, WHEN(i == 0, b.continue_loop()); Y[i] += Y[i - 1]));
  EXPECT_RACE(WHEN(flag, PAR(i, 1, n, Y[i] += Y[i - 1])));

  EXPECT_KEPT(PAR(i, 1, n, WHEN(i % 2 == 0, Y[i] = Y[i - 1] + Y[i + 1])));
  EXPECT_KEPT(PAR(i, 1, n, WHEN(i % 2 == 0, b.continue_loop()); Y[i] = Y[i - 1]));
  EXPECT_KEPT(PAR(i, 1, n, SEQ(j, 1, m, WHEN((i + j) % 2 == 0, M(i, j) = M(i - 1, j)))));
  EXPECT_KEPT(PAR(i, 0, n, WHEN(i < 8, Y[i % 8] += 1)));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, 4, Y[i + j] += 1; WHEN(A[0] > 0, b.break_loop()))));
  EXPECT_KEPT(WHEN(n <= 8, PAR(i, 0, n, Y[i % 8] += 1)));
  EXPECT_KEPT(SEQ(j, 0, 4, WHEN(j > 7, PAR(i, 1, 9, Y[i] += Y[i - 1]))));
}

TEST_F(Races, FollowVarsAndTables) {
  EXPECT_RACE(PAR(i, 1, n, Var p = b.var("p", i64, i); p -= 1; Y[i] += Y[p]));
  EXPECT_RACE(PAR(i, 0, n, Var p = b.var("p", i64, i); WHEN(i > 0, p -= 1); Y[i] += Y[p]));
  EXPECT_RACE(Buffer T = b.table<int>("T", {0, 1, 0}); PAR(i, 0, 3, Y[T[i]] += 1));

  EXPECT_KEPT(PAR(i, 0, n, Var p = b.var("p", i64, i + 1); WHEN(A[i] > 0, p -= 1); Y[i] += Y[p]));
  EXPECT_KEPT(PAR(i, 0, n, Var p = b.var("p", i64, 0); SEQ(j, 0, i, p += 1); Y[p] += 1));
  EXPECT_KEPT(Buffer T = b.table<int>("T", {0, 2, 1}); PAR(i, 0, 3, Y[T[i]] += 1));
  EXPECT_KEPT(PAR(i, 0, n, Buffer T = b.allocate("T", i64, {2}, Scope::Local); T[i % 2] = i;
                  Y[i] = T[i % 2]));
}

TEST_F(Races, NeedStoresOfDifferentValuesOrAPlainAccess) {
  EXPECT_RACE(PAR(i, 0, n, Y[i / 2] = i));
  EXPECT_RACE(PAR(i, 0, n, Y[0] = k + i));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = 1; Y[i + 1] = 2));
  EXPECT_RACE(PAR(i, 0, n, b.atomic_add(Y[i + 1], Y[i])));
  EXPECT_RACE(PAR(i, 0, n, Y[i] = 0; b.atomic_add(Y[i / 2], 1)));

  EXPECT_KEPT(PAR(i, 0, n, Y[i / 2] = i / 2));
  EXPECT_KEPT(PAR(i, 0, n, Y[i / 2] = A[i]));
  EXPECT_KEPT(PAR(i, 0, n, Y[0] = k * i));
  EXPECT_KEPT(PAR(i, 0, n, Y[i] = i; Y[i + 1] = i + 1));
  EXPECT_KEPT(PAR(i, 0, n, b.atomic_add(Y[i / 2], b.atomic_load(Y[i]))));
}

TEST_F(Races, AreNotCertainIfTheCallerCanAvoidThem) {
  EXPECT_KEPT(PAR(i, 0, n, Y[i] += Y[i + k]));
  EXPECT_KEPT(PAR(i, 0, n, Y[i] += Y[i + m]));
  EXPECT_KEPT(PAR(i, 0, n - m, Y[i] += Y[i + m]));
  EXPECT_KEPT(WHEN(m < n, PAR(i, 0, n - m, Y[i] += Y[i + m])));
  EXPECT_KEPT(PAR(i, 0, n, Y[i] += Y[i + n % 3]));
  EXPECT_KEPT(PAR(i, 0, n, Y[i * k] += 1));
  EXPECT_KEPT(PAR(i, 0, n, Y[i % m] += 1));
  EXPECT_KEPT(PAR(i, 0, n, Y[cast(u8, i)] += 1));
  EXPECT_KEPT(PAR(i, 0, k, Y[i] = Y[i + 8]));
  EXPECT_KEPT(PAR(i, 0, k, Y[min(i, 100)] += 1));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, m, Y[64 * i + j] += 1)));
  EXPECT_KEPT(PAR(i, 0, n, SEQ(j, 0, k, Y[i + j] += 1)));
  EXPECT_KEPT(SEQ(j, 0, k, PAR(i, 0, n, Y[i] += Y[i + j])));
  EXPECT_KEPT(PAR(i, 1, n, WHEN(i < k, Y[i] += Y[i - 1])));
  EXPECT_KEPT(PAR(i, 1, n, WHEN(flag, Y[i] += Y[i - 1])));
  EXPECT_KEPT(PAR(i, 1, n, WHEN(A[i] > 0, Y[i] += Y[i - 1])));
  EXPECT_KEPT(PAR(i, 0, n, Y[i] += Y[A[i]]));
}

TEST_F(Races, AreSoughtOnlyInCallsThatTheFunctionAllows) {
  EXPECT_RACE(b.require(n % 8 == 0, "whole"); PAR(i, 0, n, Y[i % 8] += 1));
  EXPECT_RACE(b.require(n <= 4096, "short"); PAR(i, 0, n, Y[i % 8] += 1));
  EXPECT_RACE(b.require(length == m * m * m, "cube"); PAR(i, 0, length, Y[0] += 1));
  EXPECT_RACE(b.require(n == m, "square"); PAR(i, 0, n, Y[i] = Y[i + 1]));

  EXPECT_KEPT(b.require(n <= 8, "short"); PAR(i, 0, n, Y[i % 8] += 1));
  EXPECT_KEPT(b.require(n <= m, "fits"); b.require(m <= 8, "short"); PAR(i, 0, n, Y[i % 8] += 1));
  EXPECT_KEPT(PAR(i, 0, n, b.require(i < 8, "short"); Y[i % 8] += 1));
  EXPECT_KEPT(Buffer Z = b.output("Z", i64, {200}); PAR(i, 0, n, Z[i] = Z[i + 100]));
  EXPECT_KEPT(Value few = b.size_var("few", 8); b.input("F", i64, {few});
              PAR(i, 0, few, Y[i % 8] += 1));
}

TEST_F(Races, AreFoundInTileLoopsButNotBetweenThreads) {
  EXPECT_RACE(b.thread_axis(Axis::ThreadX, 32); b.for_each({8}, [&](Value x) { Y[x + 1] = Y[x]; }));
  EXPECT_RACE(Value block = b.thread_axis(Axis::BlockX, n); b.thread_axis(Axis::ThreadX, 32);
              b.for_each({8, 8}, [&](Value y, Value x) { Y[block * 8 + y] += x; }));

  EXPECT_KEPT(Value t = b.thread_axis(Axis::ThreadX, 32); Y[t / 2] += 1; PAR(i, 0, 4, M(t, i) = 0));
}

TEST_F(Races, AreFoundAmongManyAccessesAndLoops) {
  EXPECT_RACE(PAR(i, 0, n, for (int c = 0; c <= 1000; ++c) Y[1000 * i + c] += 1));
  EXPECT_RACE(for (int c = 0; c < 300; ++c) PAR(i, 0, n, Y[2 * i] += Y[2 * i + 1]);
              PAR(i, 0, n, Y[i % 8] += 1));

  EXPECT_KEPT(PAR(i, 0, n, for (int c = 0; c < 1000; ++c) Y[1000 * i + c] += 1));
}

} // namespace
} // namespace heddle
