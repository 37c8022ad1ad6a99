// Where a handle may be used and rebound.
#include "Builder/Fixture.h"

#include <thread>

namespace heddle {
namespace {

using Handles = BuilderTest;

TEST_F(Handles, EndWithTheScopeThatMadeOrReboundThem) {
  std::string message = refusal([&] {
    Value x = A[0];
    b.if_scope(flag, [&] {
      out[1] = x;
      x = A[1];
    });
    out[0] = x;
  });
  EXPECT_THAT(message, blames("+6", "rebound at +4", "scope at +2", "b.var"));
}

TEST_F(Handles, OfEveryKindEndWithEveryKindOfScope) {
  auto term = [](const Body &body) { return body(), true; };
  const std::function<void(const Body &)> scopes[] = {
      [&](const Body &body) { b.scope(body); },
      [&](const Body &body) { b.if_scope(flag, body); },
      [&](const Body &body) { b.if_scope(flag, [] {}).else_scope(body); },
      [&](const Body &body) { b.for_range(0, n, [&](Value) { body(); }); },
      [&](const Body &body) { b.while_loop([&] { return flag; }, body); },
      [&](const Body &body) { b.while_loop([&] { return term(body); }, [] {}); },
      [&](const Body &body) { b.if_then_else(flag, [&] { return term(body); }, [] { return 0; }); },
      [&](const Body &body) { b.reduce(Reduce::Or, 0, n, {}, [&](Value) { return term(body); }); },
  };
  for (const auto &scope : scopes) {
    Value loaded, alias, number;
    Buffer buffer;
    Tile tile;
    std::optional<Var> variable;
    scope([&] {
      loaded = A[0];
      alias = n;
      number = constant(i32, 1);
      buffer = out;
      tile = A.tile({0}, {1});
      variable.emplace(b.var("variable", i32, 0));
    });
    EXPECT_REFUSED(loaded + 1, "has closed");
    EXPECT_REFUSED(A[alias], "has closed");
    EXPECT_REFUSED(out[0] = number, "has closed");
    EXPECT_REFUSED(number.as_int(), "has closed");
    EXPECT_REFUSED(-Value(loaded), "has closed");
    EXPECT_REFUSED(buffer[0], "buffer", "has closed");
    EXPECT_REFUSED(b.prefetch(tile), "has closed");
    EXPECT_REFUSED(*variable = 1, "variable", "has closed");
    EXPECT_REFUSED(out[0] = *variable, "variable", "has closed");
    loaded = A[1]; // Rebinding brings it back.
    out[0] = loaded;
  }
  body();
}

TEST_F(Handles, CannotCarryAValueAroundALoop) {
  std::string message = refusal([&] {
    Value previous = A[0];
    b.for_range(1, n, [&](Value i) {
      out[i] = previous;
      previous = A[i];
    });
  });
  EXPECT_THAT(message, blames("+4", "loop at +2", "read it at +3", "b.var"));

  Value x = A[0], y = A[1], count = constant(i32, 0);
  Buffer from = A;
  auto in_loop = [&](const Body &body) { b.for_range(0, n, [&](Value) { body(); }); };
  EXPECT_REFUSED(in_loop([&] { count = count + 1; }), "b.var");
  EXPECT_REFUSED(b.while_loop([&] { return x > 0; }, [&] { x = A[1]; }), "b.var");
  EXPECT_REFUSED(in_loop([&] { b.if_scope(x > 0, [&] { x = A[1]; }); }), "b.var");
  EXPECT_REFUSED(in_loop([&] { in_loop([&] { out[0] = x; }), x = A[1]; }), "b.var");
  EXPECT_REFUSED(in_loop([&] { out[0] = from[0], from = out; }), "b.var");
  EXPECT_THAT(error_of([&] { in_loop([&] { std::swap(x, y); }); }), HasSubstr("b.var"));
}

TEST_F(Handles, CannotCarryAValueAroundALoopInAContainer) {
  auto step = [](const Values &state) { return Values{state[0] + 1}; };
  std::string message = refusal([&] {
    Values state = {A[0]};
    b.for_range(0, n, [&](Value i) {
      out[i] = state[0] * 2;
      state = Values{A[i]};
    });
  });
  EXPECT_THAT(message, blames("+2", "container", "read it at +3", "b.var"));

  auto in_loop = [&](Values state, const std::function<void(Values &)> &body) {
    return error_of([&] { b.for_range(0, n, [&](Value) { body(state); }); });
  };
  const std::function<void(Values &)> changes[] = {
      [&](Values &state) { state = step(state); },
      [&](Values &state) { step(state).swap(state); },
      [&](Values &state) { b.if_scope(flag, [&] { state = step(state); }); },
      [&](Values &state) {
        Values next = step(state);
        b.if_scope(flag, [&] { state = std::move(next); });
      },
  };
  for (const auto &change : changes) {
    EXPECT_THAT(in_loop({A[0]}, change), HasSubstr("b.var"));
    EXPECT_THAT(in_loop({constant(i32, 0)}, change), HasSubstr("b.var"));
  }
}

TEST_F(Handles, MayEndInALoopThatHasReadThem) {
  Values stack = {A[0]}, seen = {A[1]}, unread = {A[2]};
  b.for_range(0, n, [&](Value i) {
    out[i] = stack.back();
    stack.pop_back();
  });
  b.for_range(0, n, [&](Value i) {
    for (int k = 0; k < 4; ++k) seen.push_back(seen[0] + A[i]);
    unread = Values{A[i]};
  });
  out[0] = seen[0];
  EXPECT_THAT(body(), AllOf(HasSubstr("store out[i] = A.1"), HasSubstr("store out[0] = A.2")));
}

TEST_F(Handles, VarsInAStructAssignAndSwapAsItsMembersDo) {
  struct Pair {
    Var first, second;
  };
  Pair p{b.var("a", i32, 1), b.var("b", i32, 2)}, q{b.var("c", i32, 3), b.var("d", i32, 4)};
  p = q;
  static_assert(std::is_swappable_v<Pair> && std::is_copy_assignable_v<std::array<Var, 2>>);
  Var wide = b.var("wide", i64, 0);
  EXPECT_REFUSED(p.first = wide, "i64 does not convert");
  EXPECT_THAT(body(), AllOf(HasSubstr("store a = c.1"), HasSubstr("store b = d.1")));
}

TEST_F(Handles, MayBeReboundWhereNoIterationNeedsTheOldValue) {
  Value scratch = A[0], end = n;
  out[0] = scratch;
  b.for_range(0, end, [&](Value i) {
    end = i; // Bounds are read once, before the loop.
    scratch = A[i];
    scratch = scratch * 2;
    Value own = scratch;
    for (int k = 0; k < 2; ++k) own = own + k;
    out[end] = own;
  });
  EXPECT_THAT(body(), HasSubstr("store out[i] = add(mul(A.2, i32(2)), i32(1))"));
}

TEST_F(Handles, SurviveAVectorThatGrowsInAScope) {
  Values values = {A[0]};
  std::vector<Buffer> buffers = {out};
  std::vector<Var> variables = {b.var("v", i32, 0)};
  b.for_range(0, n, [&](Value) {
    variables[0] += values[0];
    values.reserve(100);
    buffers.reserve(100);
    variables.reserve(100);
    variables[0] *= 2;
  });
  buffers[0][0] = values[0] + variables[0];
  EXPECT_THAT(body(), AllOf(HasSubstr("store v = add("), HasSubstr("store v = mul(")));
}

TEST_F(Handles, BelongToOneBuilder) {
  IRBuilder other("other");
  Value x = other.scalar("x", i32);
  Buffer B = other.output("B", i32, {1});
  Var v = other.var("v", i32, 0);
  EXPECT_REFUSED(n + x, "another builder", "'other'", "'f'");
  EXPECT_REFUSED(out[0] = x, "another builder");
  EXPECT_REFUSED(B[n], "another builder");
  EXPECT_REFUSED(v = A[0], "another builder");
  EXPECT_REFUSED(b.prefetch(B), "another builder");
  EXPECT_REFUSED(b.input("C", i32, {x}), "another builder");
  EXPECT_REFUSED(b.reduce(Reduce::Sum, 0, n, {}, [&](Value) { return x; }), "another builder");

  Value shared = constant(i32, 7);
  B[0] = shared;
  other.finish();
  out[0] = shared;
  EXPECT_REFUSED(x + 1, "has finished");
  EXPECT_REFUSED(other.scalar("y", i32), "has finished");
  EXPECT_REFUSED(other.finish(), "has finished");
  EXPECT_EQ(body(), "\n  store out[0] = i32(7)\n");
}

TEST_F(Handles, MayOutliveTheirBuilderButNotBeUsed) {
  auto gone = std::make_unique<IRBuilder>("gone");
  Value x = gone->scalar("x", i32);
  Var v = gone->var("v", i32, 0);
  gone.reset();
  EXPECT_REFUSED(x + 1, "outlive");
  EXPECT_REFUSED(v += 1, "outlive");
}

TEST_F(Handles, MustNotBeEmpty) {
  EXPECT_REFUSED(Value() + 1, "empty");
  EXPECT_REFUSED(Value().dtype(), "empty");
  EXPECT_REFUSED(Buffer()[0], "empty");
  EXPECT_REFUSED(b.prefetch(Tile()), "empty");
  EXPECT_REFUSED(b.scope(Body()), "empty");
}

TEST_F(Handles, AreCheckedPerBuilderWhenThreadsBuildAtOnce) {
  const Value shared = constant(i32, 3);
  auto build = [&] {
    IRBuilder own("own");
    Buffer X = own.output("X", i32, {8});
    for (int round = 0; round < 500; ++round) {
      Value x = X[0];
      own.for_range(0, 8, [&](Value i) { X[i] = x * shared; });
      x = X[1];
      EXPECT_REFUSED(own.for_range(0, 8, [&](Value) { x = x + 1; }), "b.var");
    }
    ir::verify(own.finish());
  };
  std::jthread first(build), second(build);
}

} // namespace
} // namespace heddle
