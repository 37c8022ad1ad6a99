// The begin and end calls under IRBuilder's callbacks.
#include "Builder/BuilderCore.h"

#include "Builder/BuilderState.h"
#include "Builder/Fixture.h"
#include "IR/Walk.h"

namespace heddle {
namespace {

using detail::BuilderCore;
using detail::Construct;

/// A builder with some parameters, and its core.
struct Twin {
  IRBuilder b{"f"};
  BuilderCore core{b};
  Value n = b.size_var("n");
  Buffer A = b.input("A", i64, {n});
  Buffer out = b.output("out", i64, {n});

  std::string text() {
    Function function = b.finish();
    ir::verify(function);
    return to_string(function);
  }
};

/// Each test builds one kernel twice: `x` with callbacks, and `y` with none.
class Twins : public testing::Test {
protected:
  void expect_same(const char *some_text) {
    std::string text = y.text();
    EXPECT_EQ(text, x.text());
    EXPECT_THAT(text, HasSubstr(some_text));
  }

  void fill_combiner(const Construct &reduction) {
    core.yield(reduction, core.argument(reduction, 0) ^ core.argument(reduction, 1));
  }

  Twin x, y;
  BuilderCore &core = y.core;
  Reducer parity{{constant(i64, 0)},
                 [](const Values &a, const Values &b) { return Values{a[0] ^ b[0]}; }};
};

TEST_F(Twins, Collatz) {
  x.b.for_range(0, x.n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Var v = x.b.var("x", i64, x.A[i]), count = x.b.var("count", i32, 0);
    x.b.while_loop(
        [&] { return v > 1; },
        [&] {
          x.b.if_scope(v % 2 == 0, [&] { v = floordiv(v, 2); }).else_scope([&] { v = 3 * v + 1; });
          count += 1;
        });
    x.out[i] = count;
  });

  Construct loop = core.begin_for(0, y.n, 1, Loop::Parallel | Loop::Vectorize);
  Value i = core.argument(loop);
  Var v = y.b.var("x", i64, y.A[i]), count = y.b.var("count", i32, 0);
  Construct steps = core.begin_while();
  core.yield(steps, v > 1);
  core.next(steps);
  Construct even = core.begin_if(v % 2 == 0);
  v = floordiv(v, 2);
  core.end(even);
  Construct odd = core.begin_else();
  v = 3 * v + 1;
  core.end(odd);
  count += 1;
  core.end(steps);
  y.out[i] = count;
  core.end(loop);
  expect_same("} else {");
}

TEST_F(Twins, IfThenElse) {
  x.out[0] = x.b.if_then_else(x.n > 1, [&] { return x.A[1]; }, [] { return -1; });

  Construct branch = core.begin_if_then_else(y.n > 1);
  core.yield(branch, y.A[1]);
  core.next(branch);
  core.yield(branch, -1);
  y.out[0] = core.end(branch).at(0);
  expect_same("store chosen = -1");
}

TEST_F(Twins, Reduce) {
  x.out[0] = x.b.reduce(Reduce::Max, 1, x.n, Loop::Parallel, [&](Value i) { return x.A[i]; });

  Construct loop = core.begin_reduce(Reduce::Max, 1, y.n, Loop::Parallel);
  core.yield(loop, y.A[core.argument(loop)]);
  y.out[0] = core.end(loop).at(0);
  expect_same("reduce(max total)");
}

TEST_F(Twins, ReduceWithACombiner) {
  Reducer pair{{constant(i64, 0), constant(i64, 1)},
               [](const Values &a, const Values &b) { return Values{a[0] ^ b[0], a[1] * b[1]}; }};
  for (Loop kind : {Loop::Serial, Loop::Vectorize}) {
    Values totals = x.b.reduce(pair, 0, x.n, kind, [&](Value i) { return Values{x.A[i], i}; });
    x.out[0] = totals[0] - totals[1];

    Construct loop = core.begin_reduce(pair.identity, 0, y.n, kind);
    core.yield_all(loop, {core.argument(loop, 0) ^ core.argument(loop, 2),
                          core.argument(loop, 1) * core.argument(loop, 3)});
    core.next(loop);
    core.yield_all(loop, {y.A[core.argument(loop)], core.argument(loop)});
    Values results = core.end(loop);
    y.out[0] = results.at(0) - results.at(1);
  }
  expect_same("accumulate");
}

TEST_F(Twins, Compact) {
  for (Loop kind : {Loop::Serial, Loop::Parallel}) {
    x.out[0] = x.b.compact(0, x.n, kind, x.out, [&](Value i) { return x.A[i] > 0; });

    Construct compact = core.begin_compact(0, y.n, kind, y.out);
    core.yield(compact, y.A[core.argument(compact)] > 0);
    y.out[0] = core.end(compact).at(0);
  }
  expect_same("popcount");
}

TEST_F(Twins, ALaunchEndsWithItsScope) {
  x.b.scope([&] {
    Value thread = x.b.thread_axis(Axis::ThreadX, 64);
    x.out[thread] = x.b.warp_reduce(parity, {x.A[thread]})[0];
  });
  x.out[0] = 1;

  Construct scope = core.begin_scope();
  Value thread = y.b.thread_axis(Axis::ThreadX, 64);
  Construct reduction = core.begin_warp_reduce(parity.identity, {y.A[thread]});
  fill_combiner(reduction);
  y.out[thread] = core.end(reduction).at(0);
  core.end(scope);
  y.out[0] = 1;
  expect_same("shuffle");
}

TEST_F(Twins, Tiles) {
  x.b.thread_axis(Axis::ThreadX, 64);
  Buffer S = x.b.allocate("S", i64, {4, 8}, Scope::Shared);
  x.b.for_each({4, 8}, [&](Value i, Value j) { S(i, j) = i - j; });
  x.b.reduce(parity, S, x.out.tile({0}, {4}), {.dim = 1});

  y.b.thread_axis(Axis::ThreadX, 64);
  Buffer T = y.b.allocate("S", i64, {4, 8}, Scope::Shared);
  Construct each = core.begin_for_each({4, 8});
  Value i = core.argument(each, 0), j = core.argument(each, 1);
  T(i, j) = i - j;
  core.end(each);
  Construct reduction =
      core.begin_tile_reduce(parity.identity, T, y.out.tile({0}, {4}), {.dim = 1});
  T = Buffer(); // The construct must not depend on the user's handle.
  fill_combiner(reduction);
  core.end(reduction);
  expect_same("xor(");
}

/// Each construct begins at a line of "k.py", as if another language were calling.
class Core : public BuilderTest {
protected:
  BuilderCore &at(int line) {
    core.set_location(Location("k.py", line));
    return core;
  }

  BuilderCore core{b};
};

#define EXPECT_ERROR(code, message) EXPECT_EQ(error_of([&] { code; }), message)

TEST_F(Core, StatementsTakeTheGivenLocations) {
  Construct sum = at(1).begin_reduce(Reduce::Max, 0, n, Loop::Serial);
  at(2).yield(sum, A[0]);
  Value total = at(3).end(sum).at(0);
  Construct query = at(4).begin_location(Location("query.sql", 9));
  out[0] = total;
  at(5).end(query);
  out[1] = total;

  std::vector<std::string> lines;
  ir::walk(b.finish().body(),
           [&](const ir::Stmt &stmt) { lines.push_back(to_string(stmt.location())); });
  EXPECT_THAT(lines, testing::ElementsAre("k.py:1", "k.py:1", "k.py:1", "k.py:2", "k.py:1",
                                          "k.py:1", "k.py:1", "query.sql:9", "k.py:5"));
}

TEST_F(Core, HandlesEndWithTheirConstruct) {
  Construct loop = at(1).begin_for(0, n, 1, Loop::Serial);
  Value i = core.argument(loop), number;
  {
    detail::BuilderState::Running running(core.state());
    number = constant(i32, 1);
  }
  at(2).end(loop);
  auto is_stale = blames("k.py:2", "the scope at k.py:1, which has closed");
  EXPECT_THAT(error_of([&] { out[i] = 0; }), is_stale);
  EXPECT_THAT(error_of([&] { out[0] = number; }), is_stale);
}

TEST_F(Core, ConstructsEndInnermostFirstAndOnce) {
  Construct outer = at(1).begin_for(0, n, 1, Loop::Serial), inner = at(2).begin_if(flag);
  EXPECT_ERROR(at(3).end(outer), "k.py:3: error: cannot end the for_range at k.py:1: the if_scope "
                                 "at k.py:2 is still open inside it");
  EXPECT_ERROR(b.finish(), "k.py:3: error: finish was called inside the if_scope at k.py:2");
  out[0] = 1;
  core.end(inner);
  EXPECT_ERROR(at(4).end(inner), "k.py:4: error: cannot end the if_scope at k.py:2: it has already "
                                 "ended or been abandoned");
  Twin other;
  EXPECT_THAT(error_of([&] { other.core.end(outer); }), HasSubstr("k.py:1: it belongs to another"));
  other.core.abandon(outer);
  core.end(outer);
  EXPECT_EQ(body(), R"(
  for i in 0..n {
    if flag {
      store out[0] = i32(1)
    }
  }
)");
}

TEST_F(Core, PartsComeInOrder) {
  auto says = [](const char *why) { return blames("k.py:1", "the while_loop at k.py:1: ", why); };
  Construct loop = at(1).begin_while();
  EXPECT_THAT(error_of([&] { core.argument(loop); }), says("none at position 0"));
  EXPECT_THAT(error_of([&] { core.next(loop); }), says("condition of the loop has not yielded"));
  EXPECT_THAT(error_of([&] { core.yield_all(loop, {flag, flag}); }), says("one value, not 2"));
  core.yield(loop, flag);
  EXPECT_THAT(error_of([&] { core.yield(loop, flag); }), says("has already yielded"));
  EXPECT_THAT(error_of([&] { core.end(loop); }), says("the body has not begun"));
  core.next(loop);
  EXPECT_THAT(error_of([&] { core.yield(loop, flag); }), says("the body gives no value"));
  EXPECT_THAT(error_of([&] { core.next(loop); }), says("the body is its last part"));
  core.end(loop);

  Construct branch = core.begin_if_then_else(flag);
  core.yield(branch, 1);
  core.next(branch);
  EXPECT_THAT(error_of([&] { core.end(branch); }), HasSubstr("has not yielded"));
  core.abandon(branch);
  EXPECT_THAT(body(), HasSubstr("loop {"));
}

TEST_F(Core, AnElseNeedsTheUsersIfDirectlyBeforeIt) {
  const char *no_if = "k.py:9: error: this else_scope has no if_scope";
  const char *too_late =
      "k.py:9: error: else_scope must directly follow its if_scope, at k.py:1, and only once";
  EXPECT_ERROR(at(9).begin_else(), no_if);

  core.end(at(1).begin_if(flag));
  core.end(core.begin_else());
  EXPECT_ERROR(at(9).begin_else(), too_late);

  core.end(at(1).begin_if(flag));
  out[0] = 1;
  EXPECT_ERROR(at(9).begin_else(), too_late);

  core.end(core.begin_if(flag));
  core.abandon(core.begin_if(flag));
  EXPECT_ERROR(core.begin_else(), no_if);

  // The test of a while loop is an If in the IR.
  Construct loop = core.begin_while();
  core.yield(loop, flag);
  core.next(loop);
  EXPECT_ERROR(core.begin_else(), no_if);
}

TEST_F(Core, AbandoningDropsAllThatIsOpenInside) {
  Construct compact = at(1).begin_compact(0, n, Loop::Parallel, out);
  Construct query = core.begin_location(Location("query.sql", 9)), inner = core.begin_scope();
  out[0] = 1;
  core.abandon(compact);
  core.abandon(inner);
  EXPECT_THAT(error_of([&] { core.end(query); }), blames("k.py:1", "been abandoned"));
  out[0] = 2;
  EXPECT_EQ(body(), "\n  store out[0] = i32(2)\n");
}

TEST_F(Core, ARefusedConstructLeavesNothingOpen) {
  Construct loop = core.begin_while();
  core.yield(loop, n);
  EXPECT_THAT(error_of([&] { core.next(loop); }), HasSubstr("must be a boolean"));

  Construct compact = core.begin_compact(0, n, Loop::Parallel, out);
  core.yield(compact, n);
  EXPECT_THAT(error_of([&] { core.end(compact); }), HasSubstr("must be a boolean"));

  b.thread_axis(Axis::ThreadX, 4);
  Buffer S = b.allocate("S", i32, {4}, Scope::Shared);
  EXPECT_THAT(error_of([&] { core.begin_tile_reduce({}, S, out.tile({0}, {1}), {}); }),
              HasSubstr("no identity"));
  EXPECT_THAT(error_of([&] { core.begin_for_each({}); }), HasSubstr("1 to 16 extents, not 0"));
  EXPECT_THAT(body(), AllOf(Not(HasSubstr("loop {")), Not(HasSubstr("for"))));
}

TEST_F(Core, AConstructMayOutliveItsBuilder) {
  auto gone = std::make_unique<Twin>();
  gone->core.begin_location(Location("query.sql", 9));
  Construct loop = gone->core.begin_for(0, 4, 1, Loop::Serial);
  gone.reset();
  EXPECT_THAT(error_of([&] { core.end(loop); }), HasSubstr("been abandoned"));
}

TEST_F(Core, TheBuilderMayFinishInsideAtLocation) {
  EXPECT_ERROR(b.at_location("query.sql", 9, [&] { b.finish(); }), "no error");
}

} // namespace
} // namespace heddle
