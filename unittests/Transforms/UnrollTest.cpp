#include "IR/Loops.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Passes.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

/// Leaves a hash of the counters, in order, in out[3].
std::string hashing(const std::string &header, const std::string &jumps) {
  return concat("load begin = out[0]\nload end = out[1]\nload step = out[2]\nfor i in ", header,
                " unroll {\n", jumps,
                "\nload h = out[3]\nstore out[3] = add(mul(h, 31), xor(i, 99))\n}");
}

TEST(Unroll, VisitsTheSameCountersInOrder) {
  const char *skip = "if eq(and(i, 3), 1) { continue }\n",
             *stop = "if eq(and(i, 7), 4) { break }\n";
  for (const std::string &jumps : std::vector<std::string>{"", skip, stop, concat(skip, stop)})
    for (int64_t begin : {int64_t(-3), int64_t(2), INT64_MAX - 6, INT64_MIN + 6})
      for (int64_t distance : {-11, -6, -1, 0, 1, 4, 6, 11})
        for (int64_t step :
             {INT64_MIN, int64_t(-4), int64_t(-1), int64_t(0), int64_t(1), int64_t(3), INT64_MAX}) {
          int64_t end = 0;
          bool overflows = __builtin_add_overflow(begin, distance, &end);
          // Then the loop is empty, or else all but endless.
          if (overflows && (distance < 0) != (step < 0)) continue;
          for (const std::string &header : {concat(begin, "..", end, " step ", step),
                                            concat("begin..add(begin, ", distance, ") step ", step),
                                            concat("begin..end step step")}) {
            Function function = with_output(4, hashing(header, jumps));
            Ints in = {begin, end, step, 0};
            ASSERT_EQ(interpreted(after("unroll", function), in), interpreted(function, in))
                << header << " from " << begin << " to " << end << " by " << step << ", " << jumps;
          }
        }
}

TEST(Unroll, NestsOfAnyDepthStayWithinTheLimit) {
  for (const char *end : {"1", "2", "30", "x"})
    for (int depth : {3, 20, max_nesting}) {
      std::string text = "load x = out[0]\n";
      for (int k = 0; k < depth; ++k)
        text += concat("for i", k, " in 0..", end, " unroll {\nif eq(x, i", k, ") { continue }\n");
      Function unrolled = after("unroll", with_output(1, text + std::string(depth, '}')));
      int statements = 0;
      walk(unrolled.body(), [&](const Stmt &stmt) {
        ++statements;
        EXPECT_FALSE(stmt.as<For>() && has(stmt.get<For>().kind, Loop::Unroll));
      });
      EXPECT_LT(statements, 2 * 8192) << depth << " loops to " << end;
    }
}

} // namespace
} // namespace heddle::ir
