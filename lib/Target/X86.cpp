// x86-64 CPUs, which are also the only hosts.
#include "Support/Text.h"
#include "Target/Families.h"

namespace heddle::detail {
namespace {

using enum X86Level;

// docs/internals/targets.md says where these figures come from.
// clang-format off
constexpr Timings any_chip = {};
constexpr Timings any_avx512 = {.vector_op = 5, .masked_load = 10, .masked_store = 20};
constexpr Timings haswell = {
    .masked_load = 20, .masked_store = 15, .permute = 10, .gather = 20, .gather_lane = 9,
    .lane_load = 10, .lane_move = 10};
/// From Skylake to Ice Lake, with the microcode against Gather Data Sampling, which slows gathers.
constexpr Timings skylake = {
    .masked_load = 5, .masked_store = 10, .permute = 10, .gather = 290, .gather_lane = 1,
    .scatter = 20, .scatter_lane = 10, .lane_load = 10, .lane_move = 10};
constexpr Timings ice_lake = {
    .vector_op = 5, .masked_load = 5, .masked_store = 10, .permute = 10, .gather = 290,
    .gather_lane = 1, .scatter = 30, .scatter_lane = 5, .lane_load = 5, .lane_move = 10};
constexpr Timings golden_cove = {
    .masked_load = 5, .masked_store = 10, .shuffle = 7, .permute = 10, .gather = 20,
    .gather_lane = 5, .scatter = 30, .scatter_lane = 5, .lane_load = 5, .lane_move = 10};
constexpr Timings zen3 = {
    .vector_op = 3, .masked_store = 120, .shuffle = 5, .gather = 33, .gather_lane = 10};
/// Zen 5's figures, doubled for the instructions that Zen 4 runs in two halves.
constexpr Timings zen4 = {
    .vector_op = 5, .load = 10, .store = 20, .masked_load = 10, .masked_store = 20, .permute = 10,
    .gather = 33, .gather_lane = 10};
constexpr Timings zen5 = {
    .scalar_op = 2, .vector_op = 3, .masked_load = 5, .masked_store = 10, .shuffle = 5,
    .permute = 5, .gather = 0, .gather_lane = 9, .scatter = 25, .scatter_lane = 10, .lane_load = 5,
    .lane_store = 7, .lane_move = 5};
// clang-format on

/// A named CPU gets the instructions of its level, scheduled for that chip.
constexpr Chip x86(std::string_view name, X86Level level, const Timings &timings) {
  bool avx2 = level >= Avx2, avx512 = level >= Avx512;
  return {.family = &x86_family,
          .name = name,
          .level = int(level),
          .vector_bits = avx512 ? 512
                         : avx2 ? 256
                                : 128,
          .vector_registers = avx512 ? 32 : 16,
          // There is no bf16, because x86's conversion flushes subnormals.
          .has = {.fma = avx2,
                  .rounding = level >= Sse4,
                  .f16 = avx2,
                  .i64_to_float = avx512,
                  .gathers = avx2,
                  .scatters = avx512,
                  .permutes = avx2,
                  .byte_permutes = level >= Sse4,
                  .two_source_permutes = avx512,
                  .masked_moves = avx2,
                  .narrow_masked_moves = avx512,
                  .mask_registers = avx512,
                  .barrier_votes = true}, // The passes that emulate a block implement them.
          .costs = {.timings = timings}};
}

constexpr Chip x86_chips[] = {
    x86("x86-64", Sse2, any_chip),
    x86("x86-64-v2", Sse4, any_chip),
    x86("x86-64-v3", Avx2, any_chip),
    x86("x86-64-v4", Avx512, any_avx512),
    x86("nehalem", Sse4, any_chip),
    x86("haswell", Avx2, haswell),
    x86("skylake", Avx2, skylake),
    x86("alderlake", Avx2, golden_cove),
    x86("skylake-avx512", Avx512, skylake),
    x86("icelake-server", Avx512, ice_lake),
    x86("sapphirerapids", Avx512, golden_cove),
    x86("znver2", Avx2, zen3),
    x86("znver3", Avx2, zen3),
    x86("znver4", Avx512, zen4),
    x86("znver5", Avx512, zen5),
};

X86Level host_level() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Avx2;
  return __builtin_cpu_supports("x86-64-v2") ? Sse4 : Sse2;
}

/// By the chip's maker and generation. AVX-VNNI came with Golden Cove and with Zen 5.
const Timings &host_timings(X86Level level) {
  if (level < Avx2) return any_chip;
  if (__builtin_cpu_is("amd"))
    return level < Avx512 ? zen3 : __builtin_cpu_supports("avxvnni") ? zen5 : zen4;
  if (!__builtin_cpu_is("intel")) return level == Avx512 ? any_avx512 : any_chip;
  if (__builtin_cpu_supports("avxvnni")) return golden_cove;
  if (__builtin_cpu_supports("avx512vbmi")) return ice_lake;
  return __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell") ? haswell : skylake;
}

/// By LLVM's names. These are the ones that the runtime can ask the CPU for without LLVM, which it
/// must do to check an artifact.
std::vector<std::string_view> host_extensions(X86Level level) {
  std::vector<std::string_view> names;
#define HEDDLE_TRY(name) (__builtin_cpu_supports(name) ? void(names.emplace_back(name)) : void())
  HEDDLE_TRY("gfni");
  if (level >= Avx2) HEDDLE_TRY("avxvnni");
  if (level < Avx512) return names;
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

constinit const Family x86_family = {.prefix = "cpu", .is_gpu = false, .chips = x86_chips};

const Chip &host_chip() {
  struct Host {
    Host() { chip.extensions = extensions; }
    Chip chip = x86("", host_level(), host_timings(host_level()));
    std::vector<std::string_view> extensions = host_extensions(X86Level(chip.level));
  };
  // Never destroyed: another thread may be compiling while the process exits.
  static const Host &host = *new Host;
  return host.chip;
}

/// Built while the library loads, so that no forked child finds it half built.
[[maybe_unused]] static const Chip &loaded_host = host_chip();

const Chip &baseline_chip() { return x86_chips[0]; }

std::string host_level_name(int level) {
  constexpr const char *names[] = {"SSE2", "SSE4", "AVX2", "AVX-512"};
  return size_t(level) < std::size(names) ? names[level] : concat("level ", level);
}

} // namespace heddle::detail
