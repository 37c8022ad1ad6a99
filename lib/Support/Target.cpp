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

Target Target::host() {
  static const Chip chip{"", host_isa()};
  return Target(chip);
}

Target Target::parse(std::string_view name) {
  if (name == "cpu") return host();
  std::string known = "cpu";
  for (const Chip &chip : named_chips) {
    Target target(chip);
    if (target.name() == name) return target;
    known += ", " + target.name();
  }
  fail({}, "unknown target ", quote(name), "; the targets are ", known);
}

std::string Target::name() const {
  return chip_->name.empty() ? "cpu" : concat("cpu:", chip_->name);
}

int Target::vector_lanes(DType type) const { return chip_->vector_bits() / bits(type); }

} // namespace heddle
