// x86-64 CPUs, which are also the only hosts.
#include "Support/Text.h"
#include "Target/Families.h"

namespace heddle::detail {
namespace {

using enum X86Level;

/// A named CPU gets the instructions of its level, scheduled for that chip.
constexpr Chip x86(std::string_view name, X86Level level) {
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
                  .masked_moves = avx2,
                  .narrow_masked_moves = avx512,
                  .mask_registers = avx512,
                  .barrier_votes = true}}; // The passes that emulate a block implement them.
}

constexpr Chip x86_chips[] = {
    x86("x86-64", Sse2),           x86("x86-64-v2", Sse4),        x86("x86-64-v3", Avx2),
    x86("x86-64-v4", Avx512),      x86("nehalem", Sse4),          x86("haswell", Avx2),
    x86("skylake", Avx2),          x86("alderlake", Avx2),        x86("skylake-avx512", Avx512),
    x86("icelake-server", Avx512), x86("sapphirerapids", Avx512), x86("znver2", Avx2),
    x86("znver3", Avx2),           x86("znver4", Avx512),         x86("znver5", Avx512),
};

X86Level host_level() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Avx2;
  return __builtin_cpu_supports("x86-64-v2") ? Sse4 : Sse2;
}

/// By LLVM's names. These are the ones that the runtime can ask the CPU for without LLVM, which it
/// must do to check an artifact.
std::vector<std::string_view> host_extensions(X86Level level) {
  std::vector<std::string_view> names;
#define HEDDLE_TRY(name)                                                                           \
  if (__builtin_cpu_supports(name)) names.emplace_back(name)
  HEDDLE_TRY("gfni");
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
    Chip chip = x86("", host_level());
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
