#include "IR/Interface.h"
#include "IR/Text/Print.h"
#include "IR/Verify/Verify.h"
#include "IR/Walk.h"
#include "RandomExprs.h"
#include "SmallStack.h"
#include "Transforms/Passes.h"
#include "Transforms/Scalar/Simplify/Algebra.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

TEST(Simplify, KeepsTheValuesOfRandomExpressions) {
  for (uint64_t seed = 0; seed < 6000; ++seed) {
    Algebra algebra(Interface(), false);
    RandomExprs random(seed, algebra.ranges());
    bool is_index = seed % 4 == 0;
    Type type = random.any_type();
    Expr e = random.make({is_index ? i64 : type.element, type.lanes}, 2 + int(seed % 3));
    Expr simple = algebra.simplify(e);
    if (is_index) simple = algebra.normalize_index(simple);
    ASSERT_EQ(simple.type(), e.type());
    ASSERT_EQ(algebra.simplify(simple), simple);
    for (int round = 0; round < 6; ++round) {
      random.draw();
      ASSERT_EQ(random.values(simple), random.values(e))
          << "seed " << seed << ": " << to_string(e) << " became " << to_string(simple);
    }
  }
}

/// Programs that do little but move values between cells, in branches and loops with jumps.
class RandomProgram {
public:
  explicit RandomProgram(uint32_t seed) : random_(seed) {
    line("local T: i64[2]");
    for (int k = 0; k < 3; ++k) line("local ", cells_[k], ": i64");
    for (int k = 0; k < 5; ++k) {
      line("load in", k, " = out[", k, "]\nstore ", cells_[k], " = in", k);
      values_.push_back(concat("in", k));
    }
    for (int k = 0; k < 4; ++k) statement(3, false);
    for (int k = 0; k < 5; ++k)
      line("load end", k, " = ", cells_[k], "\nstore out[", k, "] = end", k);
  }

  std::string text;

private:
  template <class... Parts> void line(const Parts &...parts) { text += concat(parts..., '\n'); }
  int below(size_t count) { return int(random_() % count); }
  std::string pick(const std::vector<std::string> &list) { return list[below(list.size())]; }
  std::string fresh() { return concat('v', names_++); }

  std::string operand() {
    if (below(3) == 0) return concat(below(4));
    if (below(3) == 0) return pick(values_);
    values_.push_back(fresh());
    line("load ", values_.back(), " = ", pick(cells_));
    return values_.back();
  }

  std::string call(const std::vector<std::string> &ops) {
    std::string op = pick(ops), a = operand(), b = operand();
    return concat(op, '(', a, ", ", b, ')');
  }

  std::string value() {
    if (below(6) == 0) return pick({"div(in2, 2)", "rem(in2, 4)", "shr(in2, 1)"});
    return below(2) ? operand() : call({"add", "sub", "xor", "min"});
  }

  /// Some recur, so that what a branch proves is put to use.
  std::string condition() {
    if (below(3) == 0)
      return pick({"lt(in0, in1)", "le(in1, in0)", "and(lt(in0, in1), eq(in2, 1))", "lt(0, in2)",
                   "le(in2, -4)"});
    return call({"lt", "ne"});
  }

  void block(int depth, bool in_loop) {
    size_t values = values_.size(), cells = cells_.size();
    for (int count = below(4); count > 0; --count) statement(depth - 1, in_loop);
    if (in_loop && below(4) == 0) line(pick({"break", "continue"}));
    values_.resize(values);
    cells_.resize(cells);
  }

  void statement(int depth, bool in_loop) {
    int choice = below(depth == 0 ? 5 : 12);
    std::string name = fresh(), stored = choice < 5 ? value() : "";
    if (choice < 3) return line("store ", pick(cells_), " = ", stored);
    if (choice == 3) return line("store out[", 5 + below(3), "] = ", stored);
    if (choice == 4) {
      line("local ", name, ": i64\nstore ", name, " = ", stored);
      return cells_.push_back(name);
    }
    if (choice < 8) {
      line("if ", condition(), " {");
      block(depth, in_loop);
      line("} else {");
      if (below(2)) block(depth, in_loop);
    } else if (choice == 8) {
      line("local ", name, ": i64\nstore ", name, " = 0\nloop {\nload ", name, "_ = ", name);
      line("if eq(", name, "_, 2) { break }\nstore ", name, " = add(", name, "_, 1)");
      block(depth, true);
    } else if (choice == 9) {
      line("loop {");
      block(depth, false);
      line("break");
    } else {
      std::string end = below(2) ? concat(below(4)) : concat("and(", operand(), ", 7)");
      line("for ", name, " in 0..", end, pick({" {", " unroll {"}));
      values_.push_back(name);
      block(depth, true);
      values_.pop_back();
    }
    line("}");
  }

  std::mt19937 random_;
  std::vector<std::string> cells_ = {"a", "b", "c", "T[0]", "T[1]"}, values_;
  int names_ = 0;
};

TEST(Simplify, KeepsTheResultsOfRandomPrograms) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    std::string text = RandomProgram(seed).text;
    Function function = with_output(8, text);
    for (const char *passes : {"simplify", "unroll,simplify"}) {
      Function simple = after(passes, function);
      for (const Ints &in :
           {Ints{0, 1, 1, 2, 3, 0, 0, 0}, {3, 2, 1, 0, 7, 0, 0, 0}, {1, 5, -3, 1, 1, 0, 0, 0}})
        ASSERT_EQ(interpreted(simple, in), interpreted(function, in))
            << "seed " << seed << ", " << passes << ":\n"
            << text;
    }
  }
}

size_t statements_in(const Function &function) {
  size_t count = 0;
  walk(function.body(), [&](const Stmt &) { ++count; });
  return count;
}

TEST(Simplify, ForwardsALongChainOnASmallStack) {
  constexpr int rounds = 50000;
  std::string text = "local e: u32\nload x = out[0]\nstore e = cast<u32>(x)\n";
  uint32_t expected = 1;
  for (int k = 0; k < rounds; ++k) {
    text += concat("load v", k, " = e\nstore e = mul(xor(v", k, ", u32(", k, ")), u32(3))\n");
    expected = (expected ^ k) * 3;
  }
  on_small_stack([&] {
    Function simple =
        after("simplify", with_output(1, text + "load y = e\nstore out[0] = cast<i64>(y)"));
    EXPECT_LT(statements_in(simple), size_t(rounds / 10));
    EXPECT_EQ(interpreted(simple, {1}), Ints{expected});
  });
}

TEST(Simplify, TakesSharedSumsOnceEach) {
  std::string text = "load v0 = out[0]\nload v1 = out[1]\n";
  uint64_t before = 2, last = 1;
  for (int k = 2; k <= 5000; ++k) {
    text += concat("let v", k, " = add(v", k - 1, ", v", k - 2, ")\n");
    before = std::exchange(last, last + before);
  }
  Function simple =
      after("simplify", with_output(2, text + "store out[sub(v5000, v5000)] = v5000"));
  EXPECT_EQ(interpreted(simple, {2, 1}), (Ints{int64_t(last), 1}));
}

/// The deepest valid expression, inside this many blocks.
Function nested(int nesting) {
  std::string deep = "v";
  for (int depth = 0; depth < max_depth; ++depth)
    deep = concat(depth % 2 ? "mul(" : "xor(", deep, ", x)");
  std::string text = "load x = out[0]\nlocal c: i64\nstore c = x\n";
  for (int depth = 0; depth < nesting; ++depth)
    text +=
        depth % 2 ? concat("if ne(x, ", -depth, ") {\n") : concat("for i", depth, " in 2..x {\n");
  text += concat("load v = c\nstore c = ", deep, "\nload w = c\nstore out[1] = not(w)\n");
  return with_output(2, text + std::string(nesting, '}'));
}

TEST(Simplify, TakesTheDeepestValidFunction) {
  Function function = nested(max_block_depth);
  EXPECT_EQ(interpreted(after("simplify", function), {3, 0}), interpreted(function, {3, 0}));
}

TEST(Simplify, TakesTheBuildersDeepestNestingOnASmallStack) {
  Function function = nested(max_nesting), simple = function;
  on_small_stack([&] { simple = after("simplify", function); });
  EXPECT_EQ(interpreted(simple, {3, 0}), interpreted(function, {3, 0}));
}

} // namespace
} // namespace heddle::ir
