// Random control flow around shared memory. The barriers of storage-sync must do, by themselves,
// what lockstep does.
#include "IR/Walk.h"
#include "Transforms/Dice.h"
#include "Transforms/Passes.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

constexpr int threads = 4;

/// Few accesses and few barriers, so that a missing one is seldom hidden by another.
class RandomLaunch {
public:
  explicit RandomLaunch(uint64_t seed) : dice_(seed) {}

  std::string text() {
    return concat("load zero = out[0]\n"
                  "launch threads(x in 2, y in 2) number t {\n"
                  "shared S: i64[16]\n"
                  "for i in t..16 step 4 { store S[i] = i }\n"
                  "barrier\n"
                  "local seen: i64\n"
                  "store seen = t\n",
                  block({.counter = "zero"}, dice_.from(1, 3)),
                  "load last = seen\n"
                  "store out[t] = last\n}");
  }

private:
  struct Place {
    int depth = 0;
    bool in_loop = false;
    std::string counter; ///< From 0 to 3.
  };

  std::string block(Place place, int64_t count) {
    ++place.depth;
    std::string lines;
    while (count-- > 0) lines += statement(place) + "\n";
    return lines;
  }

  std::string statement(const Place &place) {
    std::string n = std::to_string(next_name_++);
    switch (dice_.from(0, place.depth > 3 ? 6 : 11)) {
    case 0:
    case 1:
      return concat("load v", n, " = S[", own_index(place), "]\nload s", n,
                    " = seen\nstore seen = add(mul(s", n, ", 3), v", n, ")");
    case 2:
    case 3: return concat("store S[", own_index(place), "] = add(t, ", n, "00)");
    case 4: return dice_.from(0, 1) ? "barrier" : concat("atomic add S[", place.counter, "], 1");
    case 5:
    case 6: {
      if (!place.in_loop) return statement(place);
      std::string test = condition(place),
                  last = block({9, false, place.counter}, dice_.from(0, 1));
      return concat("if ", test, " {\n", last, dice_.of({"break", "continue"}), " }");
    }
    case 7:
    case 8: {
      std::string test = condition(place), taken = block(place, dice_.from(1, 2));
      return concat("if ", test, " {\n", taken, "} else {\n", block(place, dice_.from(0, 2)), "}");
    }
    default: return loop(place, n);
    }
  }

  std::string loop(const Place &place, const std::string &n) {
    std::string begin = dice_.of({"0", "0", "0", "y"});
    std::string end = dice_.of({"2", "4", "zero", "add(zero, 3)", "t"});
    std::string body = block({place.depth, true, "i" + n}, dice_.from(1, 4));
    if (dice_.from(0, 2)) return concat("for i", n, " in ", begin, "..", end, " {\n", body, "}");
    return concat("local c", n, ": i64\nstore c", n, " = ", begin, "\nloop {\nload i", n, " = c", n,
                  "\nif le(", end, ", i", n, ") { break }\nstore c", n, " = add(i", n, ", 1)\n",
                  body, "}");
  }

  /// No two threads have the same in one statement, whether or not the counter varies.
  std::string own_index(const Place &place) {
    std::string column = dice_.of({"t", "t", "t", "t", "sub(3, t)", "xor(t, 1)"});
    if (dice_.from(0, 2)) return column;
    std::string row = dice_.of({place.counter, concat("and(", place.counter, ", 1)"),
                                concat("and(add(", place.counter, ", 1), 1)")});
    if (dice_.from(0, 1)) return concat("add(mul(", row, ", 4), ", column, ")");
    return concat("add(mul(x, 8), add(", row, ", mul(sub(1, y), 4)))");
  }

  std::string condition(const Place &place) {
    std::string left = dice_.from(0, 1) ? place.counter : dice_.of({"t", "x", "zero"});
    std::string right = dice_.of({"0", "1", "1", "2", "y"});
    return concat(dice_.of({"eq(", "lt(", "ne("}), left, ", ", right, ")");
  }

  Dice dice_;
  int next_name_ = 1;
};

Ints run(const Function &function, bool lockstep) {
  Ints out(threads);
  Slots slots = {address(out.data()), 1};
  make_interpreter(function, {.lockstep = lockstep})->run(slots.data());
  return out;
}

int count_barriers(const Function &function) {
  int count = 0;
  walk(function.body(), [&](const Stmt &stmt) { count += stmt.as<Barrier>() != nullptr; });
  return count;
}

TEST(BarrierPlan, BarriersAloneKeepLockstep) {
  constexpr int seeds = 1000;
  int given_barriers = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Function function = with_output(threads, RandomLaunch(seed).text());
    Function synced = after(seed % 2 ? "storage-sync" : "simplify,storage-sync", function);
    Ints expected = run(function, true), actual;
    ASSERT_NO_THROW(actual = run(synced, false)) << "seed " << seed << "\n" << to_string(synced);
    ASSERT_EQ(actual, expected) << "seed " << seed << "\n" << to_string(synced);
    given_barriers += count_barriers(synced) > count_barriers(function);
  }
  EXPECT_GT(given_barriers, seeds / 4);
  EXPECT_LT(given_barriers, seeds * 3 / 4);
}

} // namespace
} // namespace heddle::ir
