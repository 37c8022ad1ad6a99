// What can be measured of NVIDIA code without a GPU.
#include "Kernels.h"
#include "Rows.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cstdio>

namespace heddle::bench {
namespace {

constexpr const char *chip = "sm_90";

std::string ptx_of(const Function &function) {
  return compile_for(function, Target::parse(std::string("cuda:") + chip)).assembly();
}

/// A function may become several kernels.
Resources max_of(const std::map<std::string, Resources> &kernels) {
  Resources most;
  for (const auto &[_, used] : kernels)
    most = {std::max(most.registers, used.registers),
            std::max(most.spilled_bytes, used.spilled_bytes),
            std::max(most.local_bytes, used.local_bytes)};
  return most;
}

void print(const char *name, const std::optional<Resources> &used,
           const std::optional<Resources> &first) {
  std::printf("  %-18s", name);
  if (!used) return void(std::printf("    absent\n"));
  std::printf("%3d registers, %d bytes spilled, %d local", used->registers, used->spilled_bytes,
              used->local_bytes);
  if (first) std::printf("  %7.2fx", double(used->registers) / first->registers);
  std::printf("\n");
}

} // namespace

void registers_row(Bench &bench) {
  auto peers_ptx = bench.toolkit.compile_peers(chip, "ptx");
  auto peers = peers_ptx ? bench.toolkit.resources(chip, *peers_ptx) : std::nullopt;

  const std::pair<const char *, Function> functions[] = {
      {"add", add()},
      {"clamp", tiled_clamp(f32, Scope::Fragment, 1024, 256)},
      {"row_maximum", row_maximum()},
      {"escape_time", escape_time()},
      {"binary_search", binary_search()},
      {"tree_sum", tree_sum()}};
  for (const auto &[name, function] : functions) {
    auto kernels = bench.toolkit.resources(chip, ptx_of(function));
    if (!kernels) {
      std::printf("\nptxas -v on %s: ptxas is absent\n", chip);
      return bench.report.add({"ptxas -v", "registers against nvcc", {}, 1.25, true});
    }
    std::optional<Resources> peer;
    if (peers) peer = peers->at(name);
    std::printf("\nptxas -v on %s: %s", chip, name);
    if (kernels->size() > 1) std::printf(", the most of Heddle's %zu kernels", kernels->size());
    std::printf("\n");
    print("nvcc", peer, std::nullopt);
    Resources own = max_of(*kernels);
    print("Heddle", own, peer);
    std::string title = std::string("ptxas -v: ") + name;
    auto ratio = peer ? std::optional(double(own.registers) / peer->registers) : std::nullopt;
    bench.report.add({title, "registers against nvcc", ratio, 1.25, true});
    if (int bytes = own.spilled_bytes + own.local_bytes)
      bench.report.add({title, "spilled and local", bytes, 0, true, " bytes"});
  }
}

void to_ptx_row(Bench &bench) {
  std::string ptx;
  auto is_right = [&] {
    auto has = [&](const char *text) { return ptx.find(text) != std::string::npos; };
    return has(".entry") && has(chip) && (has("add.f32") || has("add.rn.f32"));
  };
  Race race("build and compile to PTX, warm: add", [&] { ptx.clear(); }, is_right);
  race.enter("Heddle", "", [&] { ptx = ptx_of(add()); });
  if (add_by_nvrtc(chip))
    race.enter("NVRTC", "", [&] { ptx = add_by_nvrtc(chip).value_or(""); });
  else
    race.enter_absent("NVRTC");
  bench.run(race, {ahead_of({"NVRTC"}, 1.5)});
}

} // namespace heddle::bench
