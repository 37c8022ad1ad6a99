// The ways that the planner picks for each form of address. The cases are clear-cut, or the test
// sets the timings that decide them.
#include "Analysis/Accesses/AccessPlan.h"
#include "Analysis/Accesses/AccessGroups.h"
#include "IR/Walk.h"
#include "Support/Text.h"

#include <gmock/gmock.h>

namespace heddle::ir {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Chip chip_named(const char *name) { return Chip::of(Target::parse(concat("cpu:", name))); }

/// The ways of the last access in `lines`, or of its group. `I` stands for eight adjacent lanes
/// that start at a multiple of 8.
std::string ways(std::string lines, const Chip &chip = chip_named("x86-64-v3")) {
  for (size_t at = 0; (at = lines.find('I', at)) != std::string::npos;)
    lines.replace(at, 1, "ramp<i64x8>(i, 1)");
  Function function = parse(concat(R"(heddle 1
function f {
  size n max 1000000
  scalar gap: i64
  input K: i32[n]
  input T: f32[8]
  output A: f32[n]
  output Bytes: u8[n]
  output Records: f32[n, 4]
  output Square: f32[n, n]
  output View: f32[n] strided
  for i in 0..n step 8 {
    local Own: f32[4096]
    load key = K[ramp<i64x8>(i, 1)]
    let x = cast<f32x8>(key)
    let on = lt(broadcast<i32x8>(i32(0)), key)
)",
                                   lines, "\n}\n}"));
  Ranges ranges(function);
  Alignments alignments(function);
  ArrayShapes shapes(function, ranges);
  const Block &body = function.body()[0].get<For>().body;
  shapes.declare(body[0].get<Allocate>());
  std::vector<AccessGroup> groups =
      find_access_groups(body, [&](const Memory &memory) { return shapes.find(memory); }, ranges);
  const Stmt &stmt = groups.empty() ? body.back() : *groups[0].members[0];

  std::string names;
  for_each_access(stmt, [&](const Access &access) {
    const ArrayShape &array = *shapes.find(access.memory);
    VectorAccess vector{chip,
                        array,
                        LaneAddress::of(array, access.indices, 8, std::identity()),
                        groups.empty() ? std::vector<int64_t>{0} : groups[0].fields(),
                        bool(access.mask),
                        access.writes(),
                        prefix_of(access.mask, std::identity())};
    for (Choice way : plan_access(vector, ranges, alignments, std::identity()).ways)
      names += concat(names.empty() ? "" : ", ", detail::choice_names[int(way)]);
  });
  return names;
}

constexpr const char *keyed_load = "load v = A[cast<i64x8>(key)]";
constexpr const char *keyed_store = "store A[cast<i64x8>(key)] = x";

/// A chip whose gathers and scatters take this long.
Chip with_gathers_of(int64_t time, const char *name = "x86-64-v4") {
  Chip chip = chip_named(name);
  Timings &timings = chip.costs.timings;
  timings.gather = timings.gather_lane = timings.scatter = timings.scatter_lane = time;
  return chip;
}

TEST(AccessPlan, AdjacentLanesMoveWhole) {
  EXPECT_EQ(ways("load v = A[I]"), "whole moves");
  EXPECT_EQ(ways("store A[I] = x"), "whole moves");
  EXPECT_EQ(ways("store A[ramp<i64x8>(sub(n, i), -1)] = x"), "whole moves");
}

TEST(AccessPlan, AMaskNeedsAnInstructionForTheElementsWidth) {
  EXPECT_EQ(ways("load v = A[I] mask on", chip_named("skylake")), "masked moves");
  EXPECT_THAT(ways("load v = Bytes[I] mask on", chip_named("icelake-server")),
              EndsWith("masked moves"));
  EXPECT_THAT(ways("store Bytes[I] = cast<u8x8>(key) mask on"), Not(HasSubstr("masked moves")));
  EXPECT_THAT(ways("store A[I] = x mask on", chip_named("x86-64")), Not(HasSubstr("masked moves")));
}

TEST(AccessPlan, ASlowMaskedStoreIsAvoidedIfAllLanesAreActive) {
  EXPECT_THAT(ways("store A[I] = x mask on", chip_named("znver3")), StartsWith("whole moves, "));
}

// Another thread may be writing the inactive lanes of any other array.
TEST(AccessPlan, OnlyAPrivateArrayTakesABlendedStore) {
  Chip chip = chip_named("x86-64-v3");
  chip.costs.forced.add(Choice::BlendedStores);
  EXPECT_THAT(ways("store Own[I] = x mask on", chip), StartsWith("blended stores"));
  EXPECT_THAT(ways("store A[I] = x mask on", chip), Not(HasSubstr("blended stores")));
}

TEST(AccessPlan, OnlyTheFirstLanesAreStoredInPieces) {
  Chip chip = chip_named("x86-64-v3");
  chip.costs.forced.add(Choice::PrefixStores);
  auto store = [&](const char *place, const char *mask) {
    return ways(concat("store ", place, " = x mask ", mask), chip);
  };
  const char *tail = "lt(ramp<i64x8>(0, 1), broadcast<i64x8>(gap))";
  EXPECT_EQ(store("A[I]", tail), "prefix stores");
  EXPECT_THAT(store("A[I]", "on"), Not(HasSubstr("prefix stores")));
  EXPECT_THAT(store("Records[I, 0]", tail), Not(HasSubstr("prefix stores")));
}

TEST(AccessPlan, ATailIsStoredWithNoTestOfItsMask) {
  const char *store = "store A[I] = x mask lt(ramp<i64x8>(0, 1), broadcast<i64x8>(gap))";
  EXPECT_EQ(ways(store, chip_named("znver3")), "prefix stores");
  EXPECT_EQ(ways(store, chip_named("skylake")), "masked moves");
}

TEST(AccessPlan, AStrideThatACallChoosesIsGuessedToBeOne) {
  EXPECT_THAT(ways("load v = View[I]"), StartsWith("whole moves, "));
  EXPECT_THAT(ways("load v = Square[I, 0]"), Not(HasSubstr("whole moves")));
}

TEST(AccessPlan, AShortStrideIsLoadedWithShuffles) {
  EXPECT_EQ(ways("load v = A[ramp<i64x8>(i, 2)]"), "shuffles");
  EXPECT_EQ(ways("load v = A[ramp<i64x8>(i, 100)]", with_gathers_of(1000, "x86-64-v3")),
            "scalar moves");
}

TEST(AccessPlan, AStoreIsShuffledOnlyIfItLeavesNoGaps) {
  Chip chip = chip_named("x86-64-v3");
  chip.costs.forced.add(Choice::Shuffles);
  std::string three = "store Records[I, 0] = x\n store Records[I, 3] = x\n store Records[I, 1] = x";
  EXPECT_EQ(ways(three + "\n store Records[I, 2] = x", chip), "shuffles");
  EXPECT_THAT(ways(three, chip), Not(HasSubstr("shuffles")));
}

TEST(AccessPlan, AButterflyIsFlipped) {
  EXPECT_EQ(ways("load v = A[xor(I, broadcast<i64x8>(gap))]"), "flip");
  EXPECT_THAT(ways("load v = A[xor(ramp<i64x8>(add(i, gap), 1), broadcast<i64x8>(gap))]"),
              StartsWith("flip, "));
}

TEST(AccessPlan, ASmallArrayIsATableInRegisters) {
  EXPECT_EQ(ways("load v = T[cast<i64x8>(key)]"), "table");
  EXPECT_EQ(ways("load v = T[cast<i64x8>(key)]", chip_named("x86-64")), "scalar moves");
}

TEST(AccessPlan, ATableWithinALongerArrayIsGuarded) {
  EXPECT_THAT(ways("load v = A[cast<i64x8>(and(key, broadcast<i32x8>(i32(7))))]"),
              StartsWith("table, "));
}

TEST(AccessPlan, SlowlyRisingLanesShareAWindow) {
  EXPECT_THAT(ways("load v = A[div(I, broadcast<i64x8>(3))]", with_gathers_of(1000, "x86-64-v3")),
              StartsWith("window, "));
}

TEST(AccessPlan, TheTimingsDecideBetweenAGatherAndScalarMoves) {
  for (const char *access : {keyed_load, keyed_store}) {
    EXPECT_EQ(ways(access, with_gathers_of(1)), "gather");
    EXPECT_EQ(ways(access, with_gathers_of(1000)), "scalar moves");
  }
}

TEST(AccessPlan, AGatherNeedsAnInstruction) {
  EXPECT_EQ(ways(keyed_load, with_gathers_of(1, "x86-64-v2")), "scalar moves");
  EXPECT_EQ(ways(keyed_store, with_gathers_of(1, "x86-64-v3")), "scalar moves");
  EXPECT_EQ(ways("load v = Bytes[cast<i64x8>(key)]", with_gathers_of(1)), "scalar moves");
}

TEST(AccessPlan, AForcedWayIsTakenWhereItApplies) {
  Chip chip = with_gathers_of(1000);
  chip.costs.forced.add(Choice::Gather);
  EXPECT_EQ(ways("load v = A[I]", chip), "gather");
  EXPECT_EQ(ways("load v = Bytes[I]", chip), "whole moves");
}

} // namespace
} // namespace heddle::ir
