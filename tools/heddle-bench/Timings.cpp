// Measures what lib/Target takes each kind of instruction to cost, for whoever adds a chip.
#include "PeerSources.h"
#include "Rows.h"
#include "Target/Chip.h"

#include <algorithm>
#include <cstdio>
#include <map>

namespace heddle::bench {
namespace {

using Measures = std::map<std::string, double>;

/// The time of each of these functions of peers/timings.c, in tenths of a cycle an instruction.
Measures measure(const PeerBuild &build, const std::vector<const char *> &names, int rounds) {
  alignas(64) std::array<char, 1024> memory = {};
  Race race("timings", [] {}, [] { return true; });
  auto enter = [&](const char *name) {
    auto *function = reinterpret_cast<void (*)(void *, long)>(build.symbol(name));
    race.enter_turns(name, "", [=, &memory](int64_t times) { function(memory.data(), times); });
  };
  enter("three_cycles");
  std::ranges::for_each(names, enter);
  std::vector<Lap> laps = race.run(rounds).laps;
  Measures measures;
  for (const Lap &lap : laps) measures[lap.name] = 30 * lap.seconds / laps[0].seconds;
  return measures;
}

/// Splits the time of a gather or a scatter into a fixed part and one for each lane.
void fit_line(Measures &measures, const std::string &name, int lanes) {
  double whole = measures["whole_" + name], half = measures["half_" + name];
  double each = std::clamp(2 * (whole - half), 0.0, whole) / lanes;
  measures[name + "_lane"] = each;
  measures[name] = whole - each * lanes;
}

} // namespace

void timings_row(Bench &bench) {
  const Chip &chip = Chip::of(bench.device.target());
  std::vector<PeerBuild> builds;
  if (chip.has.gathers) builds = bench.peers.build("", timings_c);
  auto build = std::ranges::find(builds, "clang", &PeerBuild::peer);
  if (build == builds.end() || !build->library)
    return void(std::puts("This row needs clang and AVX2, and one is absent."));

  std::vector<const char *> names = {"scalar_op",   "vector_op",    "load",         "store",
                                     "masked_load", "masked_store", "shuffle",      "permute",
                                     "lane_load",   "lane_store",   "whole_gather", "half_gather",
                                     "lane_move"};
  if (chip.has.scatters) names.insert(names.end(), {"whole_scatter", "half_scatter"});
  Measures measures = measure(*build, names, bench.rounds);
  fit_line(measures, "gather", chip.vector_bits / 32);
  if (chip.has.scatters) fit_line(measures, "scatter", chip.vector_bits / 32);

  std::printf("%-18s%9s%8s\n", "tenths of a cycle", "measured", "in use");
  auto print = [&](const char *name, int64_t in_use) {
    if (measures.contains(name)) std::printf("  %-16s%9.1f%8ld\n", name, measures[name], in_use);
  };
#define HEDDLE_PRINT(field) print(#field, chip.costs.timings.field)
  HEDDLE_PRINT(scalar_op);
  HEDDLE_PRINT(vector_op);
  HEDDLE_PRINT(load);
  HEDDLE_PRINT(store);
  HEDDLE_PRINT(masked_load);
  HEDDLE_PRINT(masked_store);
  HEDDLE_PRINT(shuffle);
  HEDDLE_PRINT(permute);
  HEDDLE_PRINT(gather);
  HEDDLE_PRINT(gather_lane);
  HEDDLE_PRINT(scatter);
  HEDDLE_PRINT(scatter_lane);
  HEDDLE_PRINT(lane_load);
  HEDDLE_PRINT(lane_store);
  HEDDLE_PRINT(lane_move);
#undef HEDDLE_PRINT
}

} // namespace heddle::bench
