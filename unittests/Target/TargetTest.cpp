#include "Errors.h"
#include "Target/Chip.h"

#include <gmock/gmock.h>

#include <set>

namespace heddle {
namespace {

using testing::HasSubstr;
using testing::Optional;

const Chip &chip_named(const char *name) { return Chip::of(Target::parse(name)); }

TEST(Target, ANamedChipSetsTheLanes) {
  EXPECT_EQ(Target::parse("cpu:x86-64").vector_lanes(f32), 4);
  EXPECT_EQ(Target::parse("cpu:x86-64-v3").vector_lanes(f64), 4);
  EXPECT_EQ(Target::parse("cpu:x86-64-v4").vector_lanes(u8), 64);
  EXPECT_THROW(Target::host().vector_lanes(DType(99)), Error);
  EXPECT_EQ(Target::parse("cpu:znver3").name(), "cpu:znver3");
  EXPECT_EQ(Target::parse(Target::host().name()), Target::host());
}

TEST(Target, CodeRunsOnItsOwnLevelAndAbove) {
  const Chip &avx2 = Chip::of(Target::parse("cpu:haswell"));
  EXPECT_TRUE(avx2.runs_on(Chip::of(Target::parse("cpu:znver2"))));
  EXPECT_TRUE(avx2.runs_on(Chip::of(Target::parse("cpu:znver4"))));
  EXPECT_FALSE(avx2.runs_on(Chip::of(Target::parse("cpu:nehalem"))));
}

TEST(Target, AnUnknownNameIsRefusedWithTheKnownOnes) {
  for (std::string name : {"", "cpu:", "CPU", "haswell", "cpu:haswell "})
    EXPECT_EQ(error_of([&] { Target::parse(name); }),
              "error: unknown target '" + name + "'; the targets are " + Chip::all_names());
}

TEST(Target, AChipSaysWhyItCannotRunCode) {
  const Chip &cpu = chip_named("cpu:nehalem"), &gpu = chip_named("cuda:sm_90");
  EXPECT_EQ(cpu.why_cannot_run(chip_named("cpu:x86-64").requirements()), std::nullopt);
  EXPECT_EQ(gpu.why_cannot_run(gpu.requirements()), std::nullopt);
  EXPECT_EQ(cpu.why_cannot_run(chip_named("cpu:haswell").requirements()),
            "it was compiled for cpu:haswell and needs AVX2, but the device stops at SSE4");
  EXPECT_EQ(cpu.why_cannot_run(gpu.requirements()),
            "it was compiled for cuda:sm_90, but the device's chip is cpu:nehalem");
  EXPECT_EQ(gpu.why_cannot_run(chip_named("cuda:sm_80").requirements()),
            "it was compiled for cuda:sm_80, but the device's chip is cuda:sm_90");
  EXPECT_THAT(cpu.why_cannot_run({"cpu", 0, {"gfni"}}), Optional(HasSubstr("with gfni")));
  EXPECT_THAT(cpu.why_cannot_run({"cpu", 9, {}}), Optional(HasSubstr("needs level 9")));
}

extern const Family abacus_family;
constexpr Chip abacus_chips[] = {{.family = &abacus_family, .name = "oak", .warp_size = 64}};
constinit const Family abacus_family = {.prefix = "abacus", .is_gpu = true, .chips = abacus_chips};

TEST(Target, AFamilyCanBeAddedFromOutside) {
  detail::add_family(abacus_family);
  Target oak = Target::parse("abacus:oak");
  EXPECT_EQ(oak, abacus_chips[0].target());
  EXPECT_EQ(oak.warp_size(), 64);
  EXPECT_EQ(oak.vector_lanes(f32), 1);
  EXPECT_THAT(Chip::all_names(), HasSubstr(", abacus:oak"));
  EXPECT_TRUE(Chip::of(oak).host().runs_on(Chip::of(Target::host())));
}

// A driver may change any figure of a named chip, and the cache must not confuse the two.
TEST(Target, EachKindOfFigureChangesTheFingerprint) {
  constexpr std::string_view extensions[] = {"gfni"};
  std::vector<Chip> chips(13, chip_named("cuda:sm_90"));
  chips[1].family = &abacus_family;
  chips[2].name = "sm_91";
  chips[3].level = 1;
  chips[4].extensions = extensions;
  chips[5].vector_bits = 256;
  chips[6].warp_size = 64;
  chips[7].has.barrier_votes = false;
  chips[8].limits.extents[5] = 32;
  chips[9].costs.thread_stack_bytes = 0;
  chips[10].costs.timings.lane_move += 1;
  chips[11].costs.forced.add(Choice::WholeMoves);
  chips[12].costs.forced.add(Choice::Jam);
  std::set<std::string> fingerprints;
  for (const Chip &chip : chips) fingerprints.insert(chip.fingerprint());
  EXPECT_EQ(fingerprints.size(), chips.size());
}

} // namespace
} // namespace heddle
