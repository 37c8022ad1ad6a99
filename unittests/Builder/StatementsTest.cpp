// What each call of the builder adds, and what it refuses.
#include "Builder/Fixture.h"

#include "IR/Make.h"
#include "IR/Walk.h"

namespace heddle {
namespace {

using Statements = BuilderTest;

TEST_F(Statements, ANamedElementIsTheValueThatWasRead) {
  auto x = out[0];
  out[0] = 1;
  out[1] = x;
  x = A[2];
  out[2] = x;
  A[3];
  EXPECT_EQ(body(), R"(
  load out.1: i32 = out[0]
  store out[0] = i32(1)
  store out[1] = out.1
  load A.1: i32 = A[2]
  store out[2] = A.1
)");
}

TEST_F(Statements, ACopyOfAVarIsANewVariable) {
  Var first = b.var("v", i32, 1);
  Var second = first;
  second <<= 2;
  first = second;
  EXPECT_EQ(body(), R"(
  local v: i32
  store v = i32(1)
  load v.1: i32 = v
  local v.2: i32
  store v.2 = v.1
  load v.3: i32 = v.2
  store v.2 = shl(v.3, i32(2))
  load v.4: i32 = v.2
  store v = v.4
)");
}

TEST_F(Statements, IfThenElseLoadsOnlyInItsArm) {
  out[0] = b.if_then_else(n > 0, [&] { return A[0]; }, [] { return -1; });
  EXPECT_EQ(body(), R"(
  local chosen: i32
  if lt(0, n) {
    load A.1: i32 = A[0]
    store chosen = A.1
  } else {
    store chosen = i32(-1)
  }
  load chosen.1: i32 = chosen
  store out[0] = chosen.1
)");
}

TEST_F(Statements, ReduceStartsFromTheIdentity) {
  out[0] = b.reduce(Reduce::Max, 1, n, Loop::Vectorize, [&](Value i) { return A[i]; });
  EXPECT_EQ(body(), R"(
  local total: i32
  store total = i32(-2147483648)
  for i in 1..n vectorize reduce(max total) {
    load A.1: i32 = A[i]
    load total.1: i32 = total
    store total = max(total.1, A.1)
  }
  load total.2: i32 = total
  store out[0] = total.2
)");
}

TEST_F(Statements, ABodyThatThrowsIsLeftOut) {
  auto broken = [&](Value i) {
    out[i] = 1;
    throw std::logic_error("the application's own");
  };
  EXPECT_THROW(b.for_range(0, n, broken), std::logic_error);
  out[0] = 2;
  EXPECT_EQ(body(), "\n  store out[0] = i32(2)\n");
}

TEST_F(Statements, KnowTheirLines) {
  int first = __LINE__ + 1;
  Var v = b.var("v", i32, 0);
  b.for_range(0, n, [&](Value i) {
    v += A[i];
    b.if_scope(flag, [&] { b.break_loop(); });
    out[i] = v;
  });
  std::vector<int> lines;
  ir::walk(b.finish().body(), [&](const ir::Stmt &stmt) {
    EXPECT_EQ(stmt.location().file(), __FILE__);
    lines.push_back(stmt.location().line() - first);
  });
  EXPECT_EQ(lines, (std::vector{0, 0, 1, 2, 2, 2, 3, 3, 4, 4}));
}

TEST_F(Statements, AtLocationTakesTheBlameAndIsNoScope) {
  Value x;
  b.at_location("query.sql", 3, [&] {
    x = A[0];
    EXPECT_THAT(error_of([&] { x + 1e300 + flag; }), StartsWith("query.sql:3: error: "));
    EXPECT_THAT(error_of([&] { constant(u8, -1); }), StartsWith("query.sql:3: error: "));
    b.at_location("view.sql", 9, [&] { out[0] = x; });
    out[1] = x;
  });
  EXPECT_REFUSED(x + flag, "cast");
  out[2] = x;
  std::vector<std::string> files;
  Function function = b.finish();
  for (const ir::Stmt &stmt : function.body()) files.emplace_back(stmt.location().file());
  EXPECT_THAT(files, testing::ElementsAre("query.sql", "view.sql", "query.sql", __FILE__));
}

TEST_F(Statements, NamesAreAnyText) {
  for (std::string name : {"", "for", "true", "a b\n\"", "x.1", "\xff"})
    out[0] = b.var(name, i32, b.scalar(name, i32)) + b.input(name, i32, {1})[0];
  EXPECT_THAT(body(), HasSubstr(R"(local "x.1")"));
}

TEST_F(Statements, DeepExpressionsAreBound) {
  Value x = A[0];
  for (int k = 0; k < 1000; ++k) x = cast(i32, cast(u32, x) ^ k) * x;
  out[0] = x;
  Function function = b.finish();
  ir::verify(function);
  ir::ExprWalker([](const ir::Expr &e) {
    EXPECT_LE(e.depth(), ir::bind_depth);
  }).visit(function.body());
}

TEST_F(Statements, AnInputIsNotStoredTo) {
  EXPECT_REFUSED(A[0] = 1, "'A' is an input", "b.output");
  EXPECT_REFUSED(A[0] += 1, "'A' is an input");
  EXPECT_REFUSED(A[0] = out[0], "'A' is an input");
}

TEST_F(Statements, ThereIsOneIndexADimension) {
  Buffer M = b.output("M", i32, {n, 4}), cell = b.output("cell", i32, {});
  EXPECT_REFUSED(M[0], "'M' has rank 2", "given 1");
  EXPECT_REFUSED(M(0, 1, 2), "'M' has rank 2", "given 3");
  EXPECT_REFUSED(M.tile({0, 0}, {1}), "'M' has rank 2", "an extent");
  M.at(M.shape()) = cell.at({});
  EXPECT_THAT(body(), HasSubstr("store M[n, 4] = cell.1"));
}

TEST_F(Statements, JumpsNeedALoopThatTheyMayLeave) {
  EXPECT_REFUSED(b.break_loop(), "not inside a loop");
  EXPECT_REFUSED(b.scope([&] { b.continue_loop(); }), "not inside a loop");
  for (Loop kind : {Loop::Parallel, Loop::Vectorize, Loop::Vectorize | Loop::Unroll}) {
    b.for_range(0, n, kind, [&](Value) {
      EXPECT_REFUSED(b.if_scope(flag, [&] { b.break_loop(); }), "b.reduce or an atomic");
      b.for_range(0, n, [&](Value) { b.break_loop(); });
      b.continue_loop();
    });
  }
  body();
}

TEST_F(Statements, IndependentIterationsWriteNoOuterVariable) {
  std::string message = refusal([&] {
    Var sum = b.var("sum", i32, 0);
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      out[i] = sum;
      b.for_range(0, 2, [&](Value) { sum += A[i]; });
    });
  });
  EXPECT_THAT(message, blames("+4", "'sum', made at +1", "loop at +2", "b.reduce or an atomic"));

  Buffer cell = b.allocate("cell", i32, {}, Scope::Local);
  EXPECT_REFUSED(b.for_range(0, n, Loop::Parallel, [&](Value) { cell.at({}) = 1; }), "'cell'");
}

TEST_F(Statements, ElseFollowsItsIfDirectlyAndOnce) {
  Else late = b.if_scope(flag, [] {});
  out[0] = 1;
  EXPECT_REFUSED(std::move(late).else_scope([] {}), "directly follow");
  Else first = b.if_scope(flag, [] {}), second = first;
  std::move(first).else_scope([] {});
  EXPECT_REFUSED(std::move(second).else_scope([] {}), "only once");
}

TEST_F(Statements, DeclarationsAreChecked) {
  EXPECT_REFUSED(b.for_range(0, n, 0, [](Value) {}), "step cannot be 0");
  EXPECT_REFUSED(b.for_range(0, n, n * 0, [](Value) {}), "step cannot be 0");
  EXPECT_REFUSED(b.input("B", i32, {A[0]}), "only constants, sizes and scalars");
  EXPECT_REFUSED(b.allocate("T", i32, {n}, Scope::Local), "constant extents", "Scope::Global");
  EXPECT_REFUSED(b.scope([&] { b.finish(); }), "inside the scope");
  EXPECT_REFUSED(b.input("B", i32, {b.size_var("m") + 1}); b.finish(), "'m' is not a whole");
}

TEST_F(Statements, NumbersThatNameNoEnumeratorAreRefused) {
  EXPECT_REFUSED(b.scalar("x", DType(99)), "99 is not a DType");
  EXPECT_REFUSED(cast(DType(99), n), "99 is not a DType");
  EXPECT_REFUSED(b.input("B", i32, {1}, Layout(3)), "3 is not a Layout");
  EXPECT_REFUSED(b.allocate("T", i32, {1}, Scope(9)), "9 is not a Scope");
  EXPECT_REFUSED(b.for_range(0, n, Loop(8), [](Value) {}), "8 is not a Loop");
  EXPECT_REFUSED(b.reduce(Reduce(9), 0, n, {}, [](Value i) { return i; }), "9 is not a Reduce");
}

TEST_F(Statements, LimitsHoldExactly) {
  b.input("B", u8, {max_size, b.size_var("m", max_size)});
  EXPECT_REFUSED(b.input("B", u8, {max_size + 1}), "outside 0 to");
  EXPECT_REFUSED(b.allocate("T", u8, {-1}, Scope::Global), "outside 0 to");
  EXPECT_REFUSED(b.size_var("m", max_size + 1), "outside 0 to");
  EXPECT_REFUSED(b.size_var("m", -1), "outside 0 to");

  b.input("B", u8, Values(max_rank, n));
  EXPECT_REFUSED(b.input("B", u8, Values(max_rank + 1, n)), "the limit is 16");

  b.allocate("T", i32, {max_local_bytes / 4}, Scope::Local);
  b.allocate("T", i32, {max_size, max_size, 0}, Scope::Local);
  EXPECT_REFUSED(b.allocate("T", i32, {max_local_bytes / 4 + 1}, Scope::Local), "over the limit");
  EXPECT_REFUSED(b.allocate("T", i32, {1LL << 32, 1LL << 32}, Scope::Local), "over the limit");

  std::function<void(int)> nest = [&](int depth) {
    if (depth > 0) b.while_loop([&] { return flag; }, [&] { nest(depth - 1); });
  };
  nest(max_nesting);
  EXPECT_THAT(error_of([&] { nest(max_nesting + 1); }), HasSubstr("may nest only 200 deep"));
  body();
}

} // namespace
} // namespace heddle
