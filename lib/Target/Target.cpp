#include "Support/Fail.h"
#include "Target/Chip.h"

#include <vector>

namespace heddle {
namespace {

constexpr int64_t max_i32 = INT32_MAX;

constexpr Chip nvidia(std::string_view name, int64_t shared_kib) {
  return {name,
          Isa::Sse2,
          Family::Cuda,
          32,
          {{max_i32, 65535, 65535, 1024, 1024, 64}, 0, shared_kib << 10}};
}

constexpr Chip amd(std::string_view name, int warp_size) {
  return {name,
          Isa::Sse2,
          Family::Hip,
          warp_size,
          {{max_i32, 65535, 65535, 1024, 1024, 1024}, UINT32_MAX, 64 << 10}};
}

// A named CPU gets the instructions of its level, scheduled for that chip.
constexpr Chip named_chips[] = {
    {"x86-64", Isa::Sse2},
    {"x86-64-v2", Isa::Sse4},
    {"x86-64-v3", Isa::Avx2},
    {"x86-64-v4", Isa::Avx512},
    {"nehalem", Isa::Sse4},
    {"haswell", Isa::Avx2},
    {"skylake", Isa::Avx2},
    {"alderlake", Isa::Avx2},
    {"skylake-avx512", Isa::Avx512},
    {"icelake-server", Isa::Avx512},
    {"sapphirerapids", Isa::Avx512},
    {"znver2", Isa::Avx2},
    {"znver3", Isa::Avx2},
    {"znver4", Isa::Avx512},
    {"znver5", Isa::Avx512},
    nvidia("sm_75", 64),
    nvidia("sm_80", 163),
    nvidia("sm_86", 99),
    nvidia("sm_87", 163),
    nvidia("sm_88", 99),
    nvidia("sm_89", 99),
    nvidia("sm_90", 227),
    nvidia("sm_100", 227),
    nvidia("sm_103", 227),
    nvidia("sm_110", 227),
    nvidia("sm_120", 99),
    amd("gfx90a", 64),
    amd("gfx942", 64),
    amd("gfx1100", 32),
    amd("gfx1201", 32),
};

Isa host_isa() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Isa::Avx2;
  return __builtin_cpu_supports("x86-64-v2") ? Isa::Sse4 : Isa::Sse2;
}

/// Only those that the runtime can ask the CPU for, so that it can check an artifact.
std::vector<std::string_view> host_extensions() {
  std::vector<std::string_view> names;
#define HEDDLE_TRY(name)                                                                           \
  if (__builtin_cpu_supports(name)) names.emplace_back(name)
  HEDDLE_TRY("gfni");
  if (host_isa() < Isa::Avx512) return names;
  HEDDLE_TRY("avx512bitalg");
  HEDDLE_TRY("avx512fp16");
  HEDDLE_TRY("avx512ifma");
  HEDDLE_TRY("avx512vbmi");
  HEDDLE_TRY("avx512vbmi2");
  HEDDLE_TRY("avx512vnni");
  HEDDLE_TRY("avx512vpopcntdq");
#undef HEDDLE_TRY
  return names;
}

} // namespace

std::string detail::to_string(Isa isa) {
  constexpr const char *names[] = {"SSE2", "SSE4", "AVX2", "AVX-512"};
  return names[int(isa)];
}

std::optional<Target> Chip::find(std::string_view target_name) {
  if (target_name == "cpu") return Target::host();
  for (const Chip &chip : named_chips)
    if (Target target(chip); target.name() == target_name) return target;
  return std::nullopt;
}

std::span<const Chip> Chip::all() { return named_chips; }

std::string Chip::all_names() {
  std::string names = "cpu";
  for (const Chip &chip : named_chips) names += ", " + Target(chip).name();
  return names;
}

Target Target::host() {
  // Never destroyed: another thread may be compiling while the process exits.
  struct Host {
    std::vector<std::string_view> extensions = host_extensions();
    Chip chip{.name = "", .isa = host_isa(), .extensions = extensions};
  };
  static const Host &host = *new Host;
  return Target(host.chip);
}

Target Target::parse(std::string_view name) {
  if (std::optional<Target> target = Chip::find(name)) return *target;
  fail({}, "unknown target ", quote(name), "; the targets are ", Chip::all_names());
}

std::string Target::name() const {
  constexpr const char *families[] = {"cpu:", "cuda:", "hip:"};
  return chip_->name.empty() ? "cpu" : concat(families[int(chip_->family)], chip_->name);
}

int Target::vector_lanes(DType type) const {
  if (bits(type) == 0) fail({}, int(type), " is not a DType");
  return chip_->is_gpu() ? 1 : chip_->vector_bits() / bits(type);
}

int Target::warp_size() const { return chip_->warp_size; }

} // namespace heddle
