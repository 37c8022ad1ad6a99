#include "Interpreter/Run.h"

#include "Support/Text.h"

#include <gtest/gtest.h>
#include <random>

namespace heddle {
namespace {

struct Row {
  const char *lines;
  const char *headline;
};

void expect_headlines(std::initializer_list<Row> rows) {
  for (const Row &row : rows) EXPECT_EQ(headline(row.lines), row.headline) << row.lines;
}

TEST(Reports, IndexOutOfBounds) {
  expect_headlines({
      {"store out[8] = 1", "the write to element [8] of 'out' is out of bounds: the shape is {8}, "
                           "so the index must be from 0 to 7"},
      {"load x = out[-1]", "the read of element [-1] of 'out' is out of bounds: the shape is {8}, "
                           "so the index must be from 0 to 7"},
      // The address lies inside the array.
      {"local T: u8[4, 3]\n store T[0, 3] = u8(1)",
       "the write to element [0, 3] of 'T' is out of bounds: the shape is {4, 3}, so the index in "
       "dimension 1 must be from 0 to 2"},
      {"global T: u8[0]\n store T[0] = u8(1)",
       "the write to element [0] of 'T' is out of bounds: the shape is {0}, so there are no "
       "elements"},
      {"load v: i64x4 = out[ramp<i64x4>(0, 3)]",
       "the read of element [9] of 'out' is out of bounds: the shape is {8}, so the index must be "
       "from 0 to 7"},
      {"prefetch out[1000] shape [1000]", "no error"},
  });
}

TEST(Reports, UninitialisedMemory) {
  expect_headlines({
      {"local x: f32\n load v = x", "'x' is read while it is uninitialised"},
      {"global T: i64[100]\n store T[1] = 1\n load v = T[65]",
       "element [65] of 'T' is read while it is uninitialised"},
      {"for i in 0..2 { local T: i64[2]\n store T[i] = 1\n load v = T[0] }",
       "element [0] of 'T' is read while it is uninitialised"},
      {"for i in 1..300 { global T: i64[i]\n store T[sub(i, 1)] = 1\n load v = T[sub(i, 1)] }",
       "no error"},
  });
}

TEST(Reports, FailedAllocation) {
  expect_headlines({
      {"global T: f32[0, -2]",
       "cannot allocate 'T' of type f32 and shape {0, -2}: it has a negative extent"},
      {"global T: u8[4294967296, 4294967296]",
       "cannot allocate 'T' of type u8 and shape {4294967296, 4294967296}: out of memory"},
      {"global T: u8[4294967296, 4294967296, 0]", "no error"},
  });
}

TEST(Reports, AnAllocationThatTheArgumentsDecideFailsBeforeAnyStore) {
  auto code = interpret(R"(
    scalar n: i64
    output out: i64[1]
    store out[0] = 1
    let length = sub(n, 3)
    global T: i64[length])");
  Ints out = {7};
  Slots slots = {2, address(out.data()), 1};
  EXPECT_TRUE(error_of([&] { code->run(slots.data()); }).ends_with("it has a negative extent"));
  EXPECT_EQ(out[0], 7);
}

TEST(Reports, Races) {
  const char *race = "two iterations of the Parallel loop at k:3:1 race on element [0] of 'out'";
  expect_headlines({
      {"for i in 0..2 parallel { store out[0] = i }", race},
      {"for i in 0..2 parallel { load x = out[sub(1, i)]\n if eq(i, 0) { store out[0] = 1 } }",
       race},
      {"for i in 0..2 parallel { if eq(i, 0) { load x = out[0] } else { store out[0] = 0 } }",
       race},
      // One same value, but computed from that place.
      {"for i in 0..2 parallel { load x = out[0]\n store out[0] = x }", race},
      // The last values agree, and an earlier one does not.
      {"for i in 0..2 parallel { if eq(i, 0) { store out[0] = 3 }\n store out[0] = 5 }", race},
      {"for i in 0..2 parallel { for j in 0..4 vectorize { store out[j] = i } }", race},
      {"task a..b of 2 grain 9 { store out[0] = a }", race},
      {"for i in 0..2 parallel { local T: i64[1]\nfor j in 0..2 vectorize { store T[0] = j } }",
       "two iterations of the Vectorize loop at k:4:1 race on element [0] of 'T'"},
  });
}

TEST(Reports, NoRaces) {
  for (const char *lines : {
           "for i in 0..8 parallel { store out[0] = 7 }",
           "for i in 0..7 parallel { load x = out[7]\n load y = out[i]\n"
           "store out[i] = add(x, y) }",
           "for i in 0..8 unroll { load x = out[0]\n store out[0] = add(x, i) }",
           "for r in 0..2 { for i in 0..8 parallel { store out[xor(i, r)] = i } }",
           "for i in 0..4 parallel { store out[i] = i }\n"
           "for i in 0..4 parallel { load x = out[sub(3, i)]\n store out[add(i, 4)] = x }",
           "for i in 0..2 parallel { global T: i64[2]\n"
           "for j in 0..2 vectorize { store T[xor(i, j)] = i } }",
       })
    EXPECT_EQ(headline(lines), "no error") << lines;
}

TEST(Reports, NameEveryLoopAroundBothAccesses) {
  EXPECT_EQ(
      error_of([] {
        output_of(8, R"(for r in 5..6 {
for i in 3..0 step -1 parallel vectorize {
loop {
for j in 0..2 {
store out[add(i, j)] = i
}
break
}}})");
      }),
      R"(k:7:1: error: two iterations of the Parallel | Vectorize loop at k:4:1 race on element [3] of 'out'
  one writes it at k:7:1
    in the iteration with index 0 of the loop at k:6:1
    in round 1 of the while loop at k:5:1
    in the iteration with index 3 of the Parallel | Vectorize loop at k:4:1
    in the iteration with index 5 of the loop at k:3:1
  the other writes it at k:7:1, with a different value
    in the iteration with index 1 of the loop at k:6:1
    in round 1 of the while loop at k:5:1
    in the iteration with index 2 of the Parallel | Vectorize loop at k:4:1
    in the iteration with index 5 of the loop at k:3:1
  'out' is declared at k:2:13
  no iteration of such a loop may touch what another writes: give each its own element, or use b.reduce or a serial loop)");
}

/// Three nested loops of two iterations, with a scripted access before and after each inner loop.
class ScriptedNest {
public:
  explicit ScriptedNest(unsigned parallel_levels) : parallel_levels_(parallel_levels) {
    executable_ = interpret("input S: i64[1000]\n output out: i64[]\n" + text(0, "0"));
  }

  bool reports(const Ints &script) const {
    int64_t out = 0;
    Slots slots = {address(script.data()), 1, address(&out)};
    return error_of([&] { executable_->run(slots.data()); }) != "no error";
  }

  /// The definition: any two accesses that first part at a parallel loop, and conflict.
  bool races(const Ints &script) const {
    std::vector<Access> accesses;
    collect(script, {}, 0, accesses);
    for (const Access &a : accesses)
      for (const Access &b : accesses)
        for (size_t level = 0; level < std::min(a.path.size(), b.path.size()); ++level) {
          if (a.path[level] == b.path[level]) continue;
          if ((parallel_levels_ >> level & 1) && a.action != b.action) return true;
          break;
        }
    return false;
  }

private:
  struct Access {
    Ints path;
    int64_t action; ///< 1 reads, and more is the value to write.
  };

  std::string text(int level, const std::string &node) const {
    auto access = [&](int side) {
      return concat("scope { load a = S[add(mul(", node, ", 2), ", side, ")]\n",
                    "if eq(a, 1) { load x = out }\n if lt(1, a) { store out = a } }\n");
    };
    if (level == 3) return access(0);
    return concat(
        access(0), "for i", level, " in 1..3", parallel_levels_ >> level & 1 ? " parallel" : "",
        " {\n", text(level + 1, concat("add(mul(", node, ", 2), i", level, ")")), "}\n", access(1));
  }

  void collect(const Ints &script, const Ints &path, int node, std::vector<Access> &to) const {
    for (int side = 0; side < (path.size() == 3 ? 1 : 2); ++side)
      if (int64_t action = script[node * 2 + side]) to.push_back({path, action});
    for (int i = 1; i < 3 && path.size() < 3; ++i) {
      Ints longer = path;
      longer.push_back(i);
      collect(script, longer, node * 2 + i, to);
    }
  }

  unsigned parallel_levels_;
  std::shared_ptr<detail::Executable> executable_;
};

TEST(Reports, FindExactlyTheRacesThatAllPairsOfAccessesShow) {
  std::mt19937 random(1);
  int racing = 0;
  for (unsigned levels = 0; levels < 8; ++levels) {
    ScriptedNest nest(levels);
    for (int trial = 0; trial < 500; ++trial) {
      Ints script(1000);
      for (int k = 0; k < 5; ++k) {
        int64_t &action = script[random() % 30];
        action = std::min<int64_t>(1 + random() % 5, 3);
      }
      bool expected = nest.races(script);
      racing += expected;
      ASSERT_EQ(nest.reports(script), expected) << levels << ' ' << trial;
    }
  }
  EXPECT_GT(racing, 500);
  EXPECT_LT(racing, 3000);
}

} // namespace
} // namespace heddle
