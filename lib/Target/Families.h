// Heddle's own families. Only back ends and drivers may include this.
#pragma once

#include "Target/Chip.h"

namespace heddle::detail {

HEDDLE_API extern const Family x86_family, nvidia_family, amd_family, opencl_family;

/// The x86-64 micro-architecture levels: the values of Chip::level. Artifacts store the numbers.
enum class X86Level { Sse2, Sse4, Avx2, Avx512 };

inline bool has_x86_level(const Chip &chip, X86Level level) {
  return chip.family == &x86_family && chip.level >= int(level);
}

/// What OpenCL 1.2 leaves optional: the values of Chip::extensions. Artifacts store the names.
struct OpenClExtension {
  static constexpr std::string_view doubles = "cl_khr_fp64";
  static constexpr std::string_view long_atomics = "cl_khr_int64_base_atomics";
  /// No driver lists the next two. This stands for two of Intel's extensions, and for that size.
  static constexpr std::string_view sub_groups = "sub-groups of 32";
  /// The standard requires it, but PoCL miscompiles such kernels.
  static constexpr std::string_view free_barriers = "barriers under branches";
};

/// The CPU that this process runs on.
const Chip &host_chip();
/// The CPU that has only the instructions of level 0, and so runs on every host.
const Chip &baseline_chip();
std::string host_level_name(int level);

} // namespace heddle::detail

namespace heddle {
using detail::amd_family;
using detail::nvidia_family;
using detail::opencl_family;
using detail::OpenClExtension;
using detail::x86_family;
using detail::X86Level;
} // namespace heddle
