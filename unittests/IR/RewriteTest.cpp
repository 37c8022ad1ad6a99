// Walks, rewrites and the removal of dead code.
#include "IR/Rewrite.h"
#include "IR/DeadCode.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Verify/Verify.h"
#include "IR/Walk.h"
#include "SmallStack.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

Function with_body(std::string_view body) {
  return parse(concat("heddle 1\nfunction f {\nscalar k: i64\ninput A: i64[9]\noutput C: i64[9]\n",
                      body, "}"));
}

const Expr &k_of(const Function &function) { return function.interface()->parameters[0].variable; }

/// Checks that `body`, which takes the place of the function's, is valid and reads as `expected`.
void expect_body(const Function &function, Block body, std::string_view expected) {
  Function changed(function.interface(), std::move(body));
  verify(changed);
  EXPECT_EQ(to_string(changed), to_string(with_body(expected)));
}

/// Binds v0, v1 and so on, each to the negation of the last.
std::string chain(int length) {
  std::string body = "let v0 = k\n";
  for (int i = 0; i < length; ++i) body += concat("let v", i + 1, " = neg(v", i, ")\n");
  return body;
}

/// `k` stands in every place that holds an expression.
constexpr std::string_view every_statement = R"(
  let a = k
  local sum: i64
  global G: i64[k]
  for i in k..k step k reduce(add sum) {
    load b = A[k] mask lt(k, i)
    store C[k] = k mask lt(k, b)
    if lt(k, a) { continue } else { prefetch G[k] shape [k] }
  }
  loop { scope { break } }
  task first..last of k grain k { store G[first] = add(last, k) }
)";

TEST(Walk, ReachesEveryStatementUseAndBinding) {
  Function function = with_body(every_statement);
  int statements = 0, uses = 0;
  std::string bound;
  walk(function.body(), [&](const Stmt &stmt) {
    ++statements;
    for_each_use(stmt, [&](const Expr &) { ++uses; });
    for_each_binding(stmt, [&](const Expr &variable) { bound += variable.name() + ' '; });
  });
  EXPECT_EQ(statements, 14);
  EXPECT_EQ(uses, 17);
  EXPECT_EQ(bound, "a i b first last ");
  EXPECT_TRUE(any_stmt(function.body(), [](const Stmt &s) { return s.as<Prefetch>(); }));
  EXPECT_FALSE(any_stmt({function.body()[3]}, [](const Stmt &s) { return s.as<Break>(); }));
}

TEST(Walk, VisitsASharedNodeOnceAndAfterItsOperands) {
  Expr e = make_variable("x", f32);
  for (int round = 0; round < 200; ++round) e = e * e;
  int visits = 0;
  ExprWalker walker([&](const Expr &node) { EXPECT_EQ(node.depth(), visits++); });
  walker.visit(e);
  walker.visit(e[0]);
  EXPECT_EQ(visits, 201);
}

TEST(Walk, FreeSymbolsComeInOrderOfFirstUse) {
  FreeSymbols free = free_symbols({with_body(every_statement).body()[3]});
  std::string names;
  for (const Expr &variable : free.variables) names += variable.name() + ' ';
  for (const Memory &memory : free.memories) names += memory.name() + ' ';
  EXPECT_EQ(names, "k a sum A C G ");
}

TEST(Walk, AJumpBelongsToTheInnermostLoop) {
  Function function = with_body("loop { loop { break }\n if true {} else { continue } }");
  Jumps jumps = jumps_in(function.body()[0].get<While>().body);
  EXPECT_FALSE(jumps.breaks);
  EXPECT_TRUE(jumps.continues);
}

/// Puts another expression in the place of one.
class Replace final : public Rewriter {
public:
  Replace(const Expr &from, const Expr &to) { replace(from, to); }
};

TEST(Rewriter, SharesWhatDoesNotChange) {
  Function function = with_body(every_statement);
  EXPECT_TRUE(Rewriter().rewrite(function).body() == function.body());

  Block changed = Replace(k_of(function), index_constant(7)).rewrite(function.body());
  EXPECT_FALSE(changed[3] == function.body()[3]);
  EXPECT_EQ(changed[3].location().line(), function.body()[3].location().line());
  EXPECT_TRUE(changed[4] == function.body()[4]);
}

TEST(Rewriter, ReachesEveryExpression) {
  Function function = with_body(every_statement);
  std::string expected(every_statement);
  for (size_t i = 1; i < expected.size(); ++i)
    if (expected[i] == 'k' && !std::isalpha(expected[i - 1])) expected[i] = '7';
  expect_body(function, Replace(k_of(function), index_constant(7)).rewrite(function.body()),
              expected);
}

TEST(Rewriter, FoldsWhatItRebuildsAndKeepsSharing) {
  Function function = with_body("load a = A[0]\n $1 = mul(a, add(k, 1))\n"
                                "store C[add(a, sub(k, 2))] = $1\n if true { store C[0] = $1 }");
  expect_body(function, Replace(k_of(function), index_constant(2)).rewrite(function.body()),
              "load a = A[0]\n $1 = mul(a, 3)\n store C[a] = $1\n if true { store C[0] = $1 }");
}

/// Drops each Let, and puts its value where its variable stood.
class Inline final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (const auto *let = stmt.as<Let>()) return replace(let->variable, rewrite(let->value));
    Rewriter::visit(stmt);
  }
};

TEST(Rewriter, BindsWhatGrowsTooDeep) {
  on_small_stack([] {
    constexpr int length = 20'000;
    Function function =
        Inline().rewrite(with_body(concat(chain(length), "store C[0] = v", length)));
    verify(function);
    int negations = 0;
    ExprWalker([&](const Expr &e) { negations += e.is(Op::Neg); }).visit(function.body());
    EXPECT_EQ(negations, length);
    EXPECT_EQ(std::ssize(function.body()), length / (bind_depth + 1) + 1);
  });
}

TEST(Rewriter, ABindingMadeInOneArmIsNotUsedInTheOther) {
  Function function =
      with_body("$1 = neg(k)\n if true { store C[0] = $1 } else { store C[1] = $1 }");
  Expr deep = k_of(function);
  while (deep.depth() < bind_depth) deep = -deep;
  Function changed = Replace(k_of(function), deep).rewrite(function);
  EXPECT_NO_THROW(verify(changed));
  EXPECT_TRUE(changed.body()[0].get<If>().else_body[0].as<Let>());
}

TEST(Clone, CanStandBesideItsOriginal) {
  Function function = with_body(every_statement);
  Stmt original(Scoped{function.body()}, {}), copy(Scoped{clone(function.body())}, {});
  expect_body(function, {original, copy},
              concat("scope {", every_statement, "}\nscope {", every_statement, "}"));
}

TEST(Clone, SubstitutesValuesAndMemory) {
  Function function = with_body("load a = A[k]\n store C[a] = k");
  const std::vector<Parameter> &parameters = function.interface()->parameters;
  Substitution substitution{{{k_of(function), index_constant(3)}},
                            {{parameters[1].memory, parameters[2].memory}}};
  expect_body(function, clone(function.body(), substitution), "load a = C[3]\n store C[a] = 3");
}

void expect_swept(Block (*sweep)(const Block &), std::string_view before, std::string_view after) {
  Function function = with_body(before);
  expect_body(function, sweep(function.body()), after);
}

TEST(DeadCode, UnusedBindingsGoButMemoryAndControlFlowStay) {
  expect_swept(drop_unused_bindings,
               "local x: i64\n let a = neg(k)\n store x = a\n load b = x\n if true { let c = b }",
               "local x: i64\n let a = neg(k)\n store x = a\n if true {}");
}

TEST(DeadCode, ALocalThatFeedsOnlyItselfGoesWithItsLoop) {
  expect_swept(drop_dead_code, R"(
    local x: i64
    store x = 0
    load bound = A[0]
    for i in 0..bound parallel reduce(add x) {
      load old = x
      if lt(i, k) { scope { store x = add(old, i) } }
    })",
               "");
}

TEST(DeadCode, ADeadCellLeavesTheReductionsOfALiveLoop) {
  expect_swept(drop_dead_code,
               "local x: i64\n local y: i64\n for i in 0..k reduce(add x, max y) {\n"
               "store x = i\n store y = i }\n load top = y\n store C[0] = top",
               "local y: i64\n for i in 0..k reduce(max y) { store y = i }\n"
               "load top = y\n store C[0] = top");
}

TEST(DeadCode, AStoreStaysForALoadInTheNextIteration) {
  constexpr std::string_view body = R"(
    local x: i64
    for i in 0..k {
      load previous = x
      if lt(0, i) { store C[i] = previous }
      load a = A[i]
      store x = a
    })";
  expect_swept(drop_dead_code, body, body);
}

TEST(DeadCode, WhatMayFailJumpOrNeverEndStays) {
  for (std::string_view body : {"global G: i64[k]", "loop {}", "prefetch A[k] shape [1]",
                                "for i in 0..9 { if lt(i, k) { break }\n store C[i] = i }"})
    expect_swept(drop_dead_code, body, body);
}

TEST(DeadCode, FollowsALongChainOnASmallStack) {
  on_small_stack([] {
    Function function = with_body(chain(20'000) + "store C[0] = v15000");
    EXPECT_EQ(drop_dead_code(function.body()).size(), 15'002u);
  });
}

} // namespace
} // namespace heddle::ir
