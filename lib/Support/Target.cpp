#include "Support/Chip.h"
#include "Support/Fail.h"

namespace heddle {
namespace {

// A named chip gets the instructions of its level, scheduled for that chip.
constexpr Chip named_chips[] = {
    {"x86-64", Isa::Sse2},           {"x86-64-v2", Isa::Sse4},
    {"x86-64-v3", Isa::Avx2},        {"x86-64-v4", Isa::Avx512},
    {"nehalem", Isa::Sse4},          {"haswell", Isa::Avx2},
    {"skylake", Isa::Avx2},          {"alderlake", Isa::Avx2},
    {"skylake-avx512", Isa::Avx512}, {"icelake-server", Isa::Avx512},
    {"sapphirerapids", Isa::Avx512}, {"znver2", Isa::Avx2},
    {"znver3", Isa::Avx2},           {"znver4", Isa::Avx512},
    {"znver5", Isa::Avx512},
};

Isa host_isa() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Isa::Avx2;
  return __builtin_cpu_supports("x86-64-v2") ? Isa::Sse4 : Isa::Sse2;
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

std::string Chip::all_names() {
  std::string names = "cpu";
  for (const Chip &chip : named_chips) names += ", " + Target(chip).name();
  return names;
}

Target Target::host() {
  static const Chip chip{"", host_isa()};
  return Target(chip);
}

Target Target::parse(std::string_view name) {
  if (std::optional<Target> target = Chip::find(name)) return *target;
  fail({}, "unknown target ", quote(name), "; the targets are ", Chip::all_names());
}

std::string Target::name() const {
  return chip_->name.empty() ? "cpu" : concat("cpu:", chip_->name);
}

int Target::vector_lanes(DType type) const { return chip_->vector_bits() / bits(type); }

} // namespace heddle
