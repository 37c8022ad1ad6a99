// The misuses of tile operations and of a Reducer.
#include "Builder/Fixture.h"

namespace heddle {
namespace {

class Tiles : public BuilderTest {
protected:
  Value t = b.thread_axis(Axis::ThreadX, 32);
  Buffer S = b.allocate("S", i32, {4, 8}, Scope::Shared);
  Buffer F = b.allocate("F", i32, {8}, Scope::Fragment);
};

using TilesOutside = BuilderTest;
using Reducers = BuilderTest;

TEST_F(Tiles, ACopyIsAForEachThatGuardsTheEdges) {
  b.copy(A.tile({n - 3}, {8}), S.tile({2, 0}, {1, 8}), {.pad = 9});
  EXPECT_THAT(body(), HasSubstr(R"(
    for_each(i in 8) {
      $1 = add(sub(n, 3), i)
      $2 = lt(cast<u64>($1), cast<u64>(n))
      load A.1: i32 = A[$1] mask $2
      store S[2, i] = select($2, A.1, i32(9))
    }
)"));
}

TEST_F(TilesOutside, NeedALaunch) {
  EXPECT_REFUSED(b.copy(A, out), "copy", "thread_axis");
  EXPECT_REFUSED(b.fill(out, 0), "fill", "thread_axis");
  EXPECT_REFUSED(b.for_each({n}, [](Value) {}), "for_each", "thread_axis");
  EXPECT_REFUSED(b.reduce(Reduce::Sum, A, out.tile({0}, {1}), {}), "reduce", "thread_axis");
}

TEST_F(Tiles, ShapesMustMatch) {
  EXPECT_REFUSED(b.copy(S, F), "'S' of shape {4, 8}", "'F' of shape {8}");
  EXPECT_REFUSED(b.copy(A, F), "'A' of shape {n}");
  EXPECT_REFUSED(b.reduce(Reduce::Sum, S, F, {.dim = 1}), "reduced along dimension 1");
  EXPECT_REFUSED(b.reduce(Reduce::Sum, S, F, {.dim = 2}), "dimension 2", "rank 2");
  EXPECT_REFUSED(b.for_each({4, 8}, [](Value) {}), "takes 1 for 2");
  b.copy(A.tile({0}, {n / 2 + 1}), out.tile({0}, {1 + n / 2}));
}

TEST_F(Tiles, OnlyGlobalMemoryMayBeOverhung) {
  EXPECT_REFUSED(b.fill(S.tile({3, 0}, {2, 8}), 0), "overhangs 'S'");
  EXPECT_REFUSED(b.fill(F.tile({-1}, {2}), 0), "overhangs 'F'");
  EXPECT_REFUSED(b.fill(F.tile({n}, {9}), 0), "overhangs 'F'");
  Buffer D = b.allocate("D", i32, {n}, Scope::SharedDyn);
  EXPECT_REFUSED(b.fill(D.tile({1}, {n}), 0), "overhangs 'D'");
}

TEST_F(Tiles, TheSidesOfACopyMustNotOverlap) {
  EXPECT_REFUSED(b.copy(F.tile({0}, {4}), F.tile({3}, {4})), "overlap in 'F'");
  EXPECT_REFUSED(b.copy(out.tile({n / 2}, {4}), out.tile({n / 2 + 1}, {4})), "overlap in 'out'");
  b.copy(F.tile({0}, {4}), F.tile({4}, {4}));
}

TEST_F(Tiles, OperandsMustSuitTheOperation) {
  Buffer own = b.allocate("own", i32, {8}, Scope::Local);
  Buffer real = b.allocate("real", f32, {8}, Scope::Shared);
  EXPECT_REFUSED(b.copy(F, own), "Local buffer 'own'");
  EXPECT_REFUSED(b.copy(F, A.tile({0}, {8})), "'A'", "input");
  EXPECT_REFUSED(b.fill(F, 0.5), "0.5");
  EXPECT_REFUSED(b.copy(Tile(), F), "empty");
  EXPECT_REFUSED(b.reduce(Reduce::And, real, F.tile({0}, {1}), {}), "f32");
  EXPECT_REFUSED(b.allocate("G", i32, {n}, Scope::Fragment), "constant");
}

TEST_F(Tiles, OperandsMustBeTheSameForAllThreads) {
  b.copy(A.tile({t}, {8}), F);
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-1", "the same for all threads", "'tx'"));
}

TEST_F(Tiles, AVarThatThreadsSetDifferentlyIsNoOperand) {
  Var x = b.var("x", i32, 0);
  b.if_scope(t < 3, [&] { x = 1; });
  b.fill(F, x);
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-1", "the same for all threads", "'x'"));
}

TEST_F(Tiles, ABranchAroundOneMustBeUniform) {
  b.if_scope(t < 3, [&] {
    b.if_scope(flag, [&] { b.fill(F, 0); }); //
  });
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-2", "may part at the branch at -3"));
}

TEST_F(Tiles, ThreadsMustLeaveALoopAroundOneTogether) {
  b.for_range(0, n, [&](Value i) {
    b.fill(F, 0);
    b.if_scope(i == t, [&] { b.break_loop(); });
  });
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-3", "may part at the loop at -4"));
}

TEST_F(Tiles, AForEachHoldsNoBarrier) {
  b.for_each({8}, [&](Value) { b.barrier(); });
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-1", "a barrier cannot stand in the for_each"));
}

TEST_F(Tiles, AForEachHoldsNoWarpOperation) {
  b.for_each({8}, [&](Value i) { F[i] = b.shuffle(F[i], 0); });
  EXPECT_THAT(refusal([&] { b.finish(); }), blames("-1", "a warp operation cannot stand"));
}

TEST_F(Tiles, AForEachMakesParallelsPromise) {
  Var x = b.var("x", i32, 0);
  EXPECT_REFUSED(b.for_each({8}, [&](Value i) { x += F[i]; }), "'x'", "the tile operation at");
  EXPECT_REFUSED(b.for_each({8}, [&](Value) { b.break_loop(); }), "break");
}

TEST_F(Tiles, AForEachDoesNotAccumulateIntoOneCell) {
  auto accumulate = [&] { b.for_each({8}, [&](Value i) { S(0, 0) += F[i]; }), b.finish(); };
  EXPECT_THAT(refusal(accumulate), blames("-1", "'S'", "atomic"));
}

TEST_F(Reducers, TheCountsOfValuesMustAgree) {
  auto first = [](const Values &left, const Values &) { return Values{left[0]}; };
  auto one = [&](Value i) { return Values{i}; };
  auto two = [&](Value i) { return Values{i, i}; };
  EXPECT_REFUSED(b.reduce(Reducer{{n}, first}, 0, n, Loop::Serial, two), "its term has 2");
  EXPECT_REFUSED(b.reduce(Reducer{{n, n}, first}, 0, n, Loop::Serial, two), "its combine has 1");
  EXPECT_REFUSED(b.reduce(Reducer{{}, first}, 0, n, Loop::Serial, one), "no identity");
  EXPECT_REFUSED(b.reduce(Reducer{{n}, {}}, 0, n, Loop::Serial, one), "empty std::function");
}

TEST_F(Reducers, ACombinerMustBePure) {
  Reducer noisy{{n}, [&](const Values &left, const Values &) { return out[0] = 1, left; }};
  auto reduce = [&] { b.reduce(noisy, 0, n, Loop::Serial, [](Value i) { return Values{i}; }); };
  EXPECT_THAT(refusal(reduce), blames("-2", "the reduction at -1", "only compute"));
}

} // namespace
} // namespace heddle
