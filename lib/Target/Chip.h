// What the compiler and the runtime know of a Target.
#pragma once

#include "Support/Limits.h"
#include "heddle/Target/Target.h"

#include <array>
#include <optional>
#include <span>

namespace heddle::detail {

/// The x86-64 micro-architecture levels. Each includes those before it.
enum class Isa { Sse2, Sse4, Avx2, Avx512 };
std::string to_string(Isa);

enum class Family { Cpu, Cuda, Hip };

struct LaunchLimits {
  /// By Axis.
  std::array<int64_t, 6> extents = {max_blocks,        max_blocks,        max_blocks,
                                    max_block_threads, max_block_threads, max_block_threads};
  /// Blocks times threads, along each of x, y and z. 0 if there is no such limit.
  int64_t threads_along_axis = 0;
  int64_t shared_bytes = max_shared_bytes;
};

/// A vector load with up to this many elements between its lanes is plain loads and shuffles.
inline constexpr int64_t longest_shuffled_stride = 4;

struct Chip {
  std::string_view name; ///< As LLVM spells it; empty for the host.
  Isa isa;               ///< For a GPU, that of its host code.
  Family family = Family::Cpu;
  int warp_size = min_warp_size; ///< A CPU can be asked for another.
  LaunchLimits limits;
  /// The instructions beyond its level that the host's code may use, as LLVM names them.
  std::span<const std::string_view> extensions;

  static const Chip &of(const Target &target) { return *target.chip_; }
  static std::optional<Target> find(std::string_view target_name);
  /// Every name that `find` knows, for messages.
  static std::string all_names();

  /// Every chip that has a name. Within a family of GPUs, the older come first.
  static std::span<const Chip> all();

  Target target() const { return Target(*this); }
  bool is_gpu() const { return family != Family::Cpu; }
  int vector_bits() const { return isa == Isa::Avx512 ? 512 : isa == Isa::Avx2 ? 256 : 128; }
  int vector_registers() const { return isa == Isa::Avx512 ? 32 : 16; }
  /// Without them, a mask is an integer vector of zeros and minus ones.
  bool has_mask_registers() const { return isa == Isa::Avx512; }
  /// By an order that is known only at run time.
  bool can_permute(int element_bits) const { return isa >= Isa::Avx2 && element_bits >= 32; }
  bool runs_on(const Chip &other) const {
    return is_gpu() || other.is_gpu() ? this == &other : isa <= other.isa;
  }
};

} // namespace heddle::detail

namespace heddle {
using detail::Chip;
using detail::Family;
using detail::Isa;
using detail::longest_shuffled_stride;
} // namespace heddle
