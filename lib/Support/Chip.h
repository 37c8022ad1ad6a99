// What the compiler and the runtime know of a Target.
#pragma once

#include "heddle/Support/Target.h"

#include <optional>

namespace heddle::detail {

/// The x86-64 micro-architecture levels. Each includes those before it.
enum class Isa { Sse2, Sse4, Avx2, Avx512 };
std::string to_string(Isa);

struct Chip {
  std::string_view name; ///< As LLVM spells it; empty for the host.
  Isa isa;

  static const Chip &of(const Target &target) { return *target.chip_; }
  static std::optional<Target> find(std::string_view target_name);
  /// Every name that `find` knows, for messages.
  static std::string all_names();

  int vector_bits() const { return isa == Isa::Avx512 ? 512 : isa == Isa::Avx2 ? 256 : 128; }
  int vector_registers() const { return isa == Isa::Avx512 ? 32 : 16; }
  /// Without them, a mask is an integer vector of zeros and minus ones.
  bool has_mask_registers() const { return isa == Isa::Avx512; }
  bool runs_on(const Chip &other) const { return isa <= other.isa; }
};

} // namespace heddle::detail

namespace heddle {
using detail::Chip;
using detail::Isa;
} // namespace heddle
