#include "Analysis/Facts.h"

#include "Analysis/Presburger/Problem.h"
#include "Analysis/Presburger/Solver.h"
#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "IR/Walk.h"
#include "RandomExprs.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

/// Walks a function as a pass that checks bounds would, and judges the index of its one store.
class BoundsChecker {
public:
  explicit BoundsChecker(const Function &function) : ranges_(function) {
    for (const Parameter &parameter : function.interface()->parameters)
      if (parameter.kind == Parameter::Kind::Output) extent_ = parameter.extents[0];
    visit(function.body());
  }

  std::string verdict;

private:
  void visit(const Block &block) {
    for (const Stmt &stmt : block) {
      if (const auto *store = stmt.as<Store>()) judge(store->indices[0]);
      if (stmt.as<Let>() || stmt.as<Require>()) facts_.assume(stmt);
      for_each_block(stmt, [&](const Block &inner) {
        Facts::Scope scope(facts_);
        if (const auto *branch = stmt.as<If>())
          facts_.assume(branch->condition, &inner == &branch->then_body);
        else
          facts_.assume(stmt);
        visit(inner);
      });
    }
  }

  void judge(const Expr &index) {
    Expr in_bounds = le(0, index) & lt(index, extent_);
    bool is_proved = facts_.prove(in_bounds);
    EXPECT_EQ(facts_.prove(lt(cast(u64, index), cast(u64, extent_))), is_proved) << "as a u64";
    std::optional<Assignment> counterexample = facts_.refute(in_bounds);
    EXPECT_FALSE(is_proved && counterexample);
    verdict = is_proved ? "proved" : counterexample ? "refuted" : "unknown";
  }

  Ranges ranges_;
  Facts facts_{ranges_};
  Expr extent_;
};

/// `nest` holds one `@[index]`, which stands for a store to an array of this extent.
std::string verdict_on(std::string nest, std::string_view extent = "n",
                       std::string_view sizes = "size n\n size m") {
  size_t at = nest.find('@');
  nest.insert(nest.find(']', at) + 1, " = 0").replace(at, 1, "store A");
  return BoundsChecker(parse(concat("heddle 1\nfunction f {\n", sizes,
                                    "\n scalar k: i64\n input B: i64[n]\n input C: i64[m]\n"
                                    " output A: i64[",
                                    extent, "]\n", nest, "\n}")))
      .verdict;
}

TEST(Facts, NextElement) {
  EXPECT_EQ(verdict_on("for i in 0..sub(n, 1) { @[add(i, 1)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..n { @[add(i, 1)] }"), "refuted");
}

TEST(Facts, Reversal) {
  EXPECT_EQ(verdict_on("for i in 0..n { @[sub(sub(n, 1), i)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..n { @[sub(n, i)] }"), "refuted");
  EXPECT_EQ(verdict_on("for i in sub(n, 1)..-1 step -1 { @[i] }"), "proved");
  EXPECT_EQ(verdict_on("for i in n..-1 step -1 { @[i] }"), "refuted");
}

TEST(Facts, EveryOtherElement) {
  EXPECT_EQ(verdict_on("for i in 0..div(n, 2) { @[mul(2, i)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..add(div(n, 2), 1) { @[mul(2, i)] }"), "refuted");
  EXPECT_EQ(verdict_on("for i in 0..div(n, 2) { @[add(mul(2, i), 1)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..div(n, 2) { @[add(mul(2, i), 2)] }"), "refuted");
}

TEST(Facts, TriangularLoop) {
  EXPECT_EQ(verdict_on("for i in 0..n { for j in 0..add(i, 1) { @[j] } }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..n { for j in 0..add(i, 2) { @[j] } }"), "refuted");
}

TEST(Facts, ClampedIndex) {
  EXPECT_EQ(verdict_on("for i in 0..n { @[min(max(add(i, k), 0), sub(n, 1))] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..n { @[min(max(add(i, k), 0), n)] }"), "refuted");
  // Nothing says that the array has an element.
  EXPECT_EQ(verdict_on("@[min(max(k, 0), sub(n, 1))]"), "refuted");
}

TEST(Facts, GuardedIndex) {
  EXPECT_EQ(verdict_on("load x = B[0]\n if and(le(0, x), lt(x, n)) { @[x] }"), "proved");
  EXPECT_EQ(verdict_on("load x = B[0]\n if and(le(0, x), le(x, n)) { @[x] }"), "refuted");
  EXPECT_EQ(verdict_on("if or(lt(k, 0), le(n, k)) { } else { @[k] }"), "proved");
  EXPECT_EQ(verdict_on("if or(lt(k, -1), le(n, k)) { } else { @[k] }"), "refuted");
}

TEST(Facts, PassedRequirement) {
  EXPECT_EQ(verdict_on("require le(m, n) else \"\"\n for i in 0..m { @[i] }"), "proved");
  EXPECT_EQ(verdict_on("require le(m, add(n, 1)) else \"\"\n for i in 0..m { @[i] }"), "refuted");
  EXPECT_EQ(verdict_on("let ok = lt(cast<u64>(k), cast<u64>(n))\n require ok else \"\"\n @[k]"),
            "proved");
}

TEST(Facts, HalvedIndex) {
  EXPECT_EQ(verdict_on("for i in 0..mul(n, 2) { @[div(i, 2)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..mul(n, 2) { @[div(add(i, 1), 2)] }"), "refuted");
}

TEST(Facts, Remainder) {
  EXPECT_EQ(verdict_on("if lt(0, n) { for i in 0..m { @[rem(i, n)] } }"), "proved");
  EXPECT_EQ(verdict_on("if lt(0, n) { for i in 0..m { @[rem(i, add(n, 1))] } }"), "refuted");
}

TEST(Facts, TileWithAGuard) {
  std::string tile = "for t in 0..ceildiv(n, 64) { for j in 0..64 { let i = add(mul(t, 64), j)\n";
  EXPECT_EQ(verdict_on(tile + "if lt(i, n) { @[i] } } }"), "proved");
  EXPECT_EQ(verdict_on(tile + "if le(i, n) { @[i] } } }"), "refuted");
  EXPECT_EQ(verdict_on(tile + "@[mul(t, 64)] } }"), "proved");
}

TEST(Facts, WholeSteps) {
  EXPECT_EQ(verdict_on("for i in 0..and(n, -8) step 8 { @[add(i, 7)] }"), "proved");
  EXPECT_EQ(verdict_on("for i in 0..and(n, -8) step 8 { @[add(i, 8)] }"), "refuted");
}

TEST(Facts, FlattenedIndex) {
  std::string_view sizes = "size n max 1000000\n size m max 1000000";
  std::string nest = "for i in 0..n { for j in 0..m { @[add(mul(i, m), j)] } }";
  EXPECT_EQ(verdict_on(nest, "mul(n, m)", sizes), "proved");
  EXPECT_EQ(verdict_on("for i in 0..n { for j in 0..m { @[add(mul(i, m), add(j, 1))] } }",
                       "mul(n, m)", sizes),
            "refuted");
  // Without the maxima, the products may wrap.
  EXPECT_NE(verdict_on(nest, "mul(n, m)"), "proved");
}

TEST(Facts, TasksLaunchesAndTileOperations) {
  EXPECT_EQ(verdict_on("task a..b of n grain 1 { for i in a..b { @[i] } }"), "proved");
  EXPECT_EQ(verdict_on("task a..b of n grain 1 { @[b] }"), "refuted");
  std::string launch = "launch blocks(b in n) threads(x in 4, y in 2) number t { ";
  EXPECT_EQ(verdict_on(launch + "@[add(mul(b, 8), t)] }", "mul(n, 8)"), "proved");
  EXPECT_EQ(verdict_on(launch + "if lt(y, 1) { @[t] } }", "4"), "proved");
  EXPECT_EQ(verdict_on(launch + "if lt(y, 1) { @[t] } }", "3"), "refuted");
  EXPECT_EQ(verdict_on(launch + "for_each(i in m) { @[i] } }", "m"), "proved");
}

TEST(Facts, AGuardThatWrapsProvesNothing) {
  EXPECT_EQ(verdict_on("if and(le(0, k), le(add(k, 1), n)) { @[k] }"), "refuted");
  EXPECT_EQ(verdict_on("if and(le(0, k), lt(k, 128)) {\n"
                       "if le(cast<i64>(add(cast<i8>(k), i8(1))), n) { @[k] } }"),
            "refuted");
}

TEST(Facts, AnAssumptionEndsWithItsScope) {
  EXPECT_EQ(verdict_on("if le(0, k) { require lt(k, n) else \"\" }\n if le(0, k) { @[k] }"),
            "refuted");
}

TEST(Facts, SomeConditionsAreNeitherProvedNorRefuted) {
  // The model knows only the range of a population count.
  EXPECT_EQ(verdict_on("for i in 0..n { @[popcount(i)] }"), "unknown");
  // This store never runs, but neither the model nor the samples know of floats.
  EXPECT_EQ(verdict_on("if lt(cast<f32>(n), f32(-1)) { @[n] }"), "unknown");
}

TEST(Facts, ACounterexampleGivesTheVariablesValues) {
  Ranges ranges{Interface()};
  Facts facts(ranges);
  Expr i = make_variable("i", i64), end = index_constant(1000);
  Stmt loop(For{i, index_constant(5), end, index_constant(7)}, {});
  ranges.declare(loop);
  facts.assume(loop);
  EXPECT_TRUE(facts.refute(lt(i, 999)) == (Assignment{{i, 999}}));
  EXPECT_FALSE(facts.refute(ne(i, 998)));
}

TEST(Facts, SurviveALongChainOfLets) {
  Ranges ranges{Interface()};
  Facts facts(ranges);
  Expr first = make_variable("x", i64), last = first;
  for (int i = 0; i < 20000; ++i) {
    Let let{make_variable("x", i64), min(last, i)};
    facts.assume(Stmt(let, {}));
    last = let.variable;
  }
  EXPECT_FALSE(facts.prove(lt(last, first)));
  EXPECT_FALSE(facts.refute(le(last, first)));
}

TEST(Facts, FailedProofsUseUpTheSharedBudget) {
  // How many of 100 true conditions are proved, when each follows this many that cannot be.
  auto proved = [](Budget budget, int failures) {
    Ranges ranges{Interface()};
    Facts facts(ranges, budget);
    Expr x = make_variable("x", i64), y = make_variable("y", i64), z = make_variable("z", i64);
    facts.assume(le(0, x) & lt(x, y) & lt(y, z));
    int count = 0;
    for (int i = 0; i < 100; ++i) {
      // It is true, so no sample refutes it, but the model knows too little of a population count.
      Expr hard = le(fold(Op::Popcount, {x}), max(y, z + i));
      for (int k = 0; k < failures; ++k) EXPECT_FALSE(facts.prove(hard));
      count += facts.prove(lt(x, z));
    }
    return count;
  };
  EXPECT_EQ(proved(Budget::small(), 0), 100);
  EXPECT_LT(proved(Budget::small(), 10), 100);
  EXPECT_EQ(proved(Budget::unlimited(), 10), 100);
}

/// It goes round Facts, whose samples would hide most mistakes of the model.
bool solver_refutes(const Exprs &conditions, Ranges &ranges) {
  AffineModel model(ranges);
  Problem problem(model);
  for (const Expr &condition : conditions) problem.add(model.given(condition, true));
  problem.add_definitions();
  int fuel = 32;
  return !may_hold(problem.finish(), fuel);
}

TEST(Facts, AgreeWithEvaluationOnRandomConditions) {
  int proved_by_solver = 0, refuted = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    Ranges ranges{Interface()};
    RandomExprs random(seed, ranges);
    DType type = random.any_integer();
    std::mt19937 dice(seed);
    Exprs terms;
    for (int depth : {0, 1, 2, 2}) terms.push_back(random.make(type, depth));
    auto comparison = [&] {
      Op op = std::array{Op::Lt, Op::Le, Op::Le, Op::Eq, Op::Ne}[dice() % 5];
      Expr left = terms[dice() % 4] + int64_t(dice() % 3) - 1;
      return fold(op, {left, terms[dice() % 4]});
    };
    Exprs assumed = {comparison(), comparison()};
    Expr goal = comparison();
    Facts facts(ranges);
    for (const Expr &condition : assumed) facts.assume(condition);

    bool is_proved = facts.prove(goal) || solver_refutes({~goal, assumed[0], assumed[1]}, ranges);
    proved_by_solver += is_proved && ranges.of(goal).low == 0;
    for (int round = 0; round < 40 && is_proved; ++round) {
      random.draw();
      auto holds = [&](const Expr &condition) { return random.values(condition)[0] != 0; };
      ASSERT_TRUE(holds(goal) || !holds(assumed[0]) || !holds(assumed[1]))
          << "seed " << seed << ": " << to_string(goal);
    }
    if (seed % 8 == 0 && facts.refute(goal)) {
      ASSERT_FALSE(is_proved) << "seed " << seed << ": " << to_string(goal);
      ++refuted;
    }
  }
  EXPECT_GT(proved_by_solver, 200);
  EXPECT_GT(refuted, 15);
}

} // namespace
} // namespace heddle::ir
