#include "IR/Effects.h"
#include "Errors.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <gmock/gmock.h>

namespace heddle::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The body of a launch whose thread is `t`, and which can see `A` and `B`.
Block in_a_launch(const std::string &lines) {
  Function function =
      parse("heddle 1\nfunction f { output A: i64[8]\n output B: i64[8]\n warp_size w\n"
            "launch threads(t in 8) {\n" +
            lines + "\n} }");
  return function.body()[0].get<Launch>().body;
}

std::vector<std::string> names_of(const std::unordered_set<Memory> &memories) {
  std::vector<std::string> names;
  names.reserve(memories.size());
  for (const Memory &memory : memories) names.push_back(memory.name());
  std::ranges::sort(names);
  return names;
}

TEST(Effects, OfEachStatement) {
  const std::pair<const char *, Effects> cases[] = {
      {"let x = add(t, 1)", {}},
      {"prefetch A[t] shape [1]", {}},
      {"load x = A[t]", {.reads = true}},
      {"store A[t] = t", {.writes = true}},
      {"atomic x = load A[0]", {.reads = true, .atomic = true}},
      {"atomic add A[0], t", {.reads = true, .writes = true, .atomic = true}},
      {"require lt(t, 4) else \"no\"", {.may_fail = true}},
      {"print \"{}\" [t]", {.may_fail = true, .external = true}},
      {"warp x = reduce add t", {.convergent = true}},
      {"barrier", {.convergent = true, .barrier = true}},
  };
  for (const auto &[line, expected] : cases)
    EXPECT_TRUE(effects(in_a_launch(line)[0]) == expected) << line;
}

TEST(Effects, OfABlockIncludeThoseInsideIt) {
  Block body = in_a_launch("for i in 0..2 { if lt(t, 4) { store A[t] = i } }");
  EXPECT_FALSE(effects(body[0]).writes);
  EXPECT_TRUE(effects(body).writes);
}

TEST(Effects, AnAccessHasItsIndicesAndMask) {
  Block body = in_a_launch("store B[sub(7, t)] = t mask lt(t, 4)");
  const Store &store = body[0].get<Store>();
  int count = 0;
  for_each_access(body, [&](const Access &access) {
    ++count;
    EXPECT_EQ(access.memory, store.memory);
    EXPECT_EQ(access.indices, store.indices);
    EXPECT_EQ(access.mask, store.mask);
  });
  EXPECT_EQ(count, 1);
}

TEST(Effects, ReadWriteSetsLeaveOutTheCodesOwnMemory) {
  ReadWriteSets sets = ReadWriteSets::of(in_a_launch(R"(
    local own: i64
    load x = A[t]
    store own = x
    atomic max B[0], x)"));
  EXPECT_THAT(names_of(sets.reads), ElementsAre("A"));
  EXPECT_THAT(names_of(sets.writes), ElementsAre("B"));
}

TEST(Effects, OnlyAStatementWithAMaskCanBeMasked) {
  Block body = in_a_launch("let c = lt(t, 4)\n store A[t] = t\n barrier");
  Expr condition = body[0].get<Let>().variable;
  EXPECT_EQ(masked_by(body[1], condition).get<Store>().mask, condition);
  EXPECT_THAT(error_of([&] { masked_by(body[2], condition); }), HasSubstr("takes no mask"));
}

} // namespace
} // namespace heddle::ir
