#pragma once

#include "Runtime/Drivers/OpenCl/Api.h"
#include "Target/Chip.h"

namespace heddle::detail::cl {

/// What a device reports of itself.
struct Traits {
  /// Throws Unavailable if the device cannot give Heddle's results.
  static Traits of(const Api &, Handle device);

  Handle platform;
  /// The names and versions of the device and its driver. A binary serves only the same ones.
  std::string identity;
  std::vector<std::string_view> extensions; ///< Those of OpenClExtension that it has.
  LaunchLimits limits;
  int64_t buffer_bytes; ///< The most that one buffer may have.
  bool is_cpu;
  bool keeps_subnormals;
  bool divides_exactly;        ///< It can round `/` and `sqrt` of floats correctly.
  bool has_slow_fma = false;   ///< Its `fma` is a call, though the chip has the instruction.
  bool moves_accesses = false; ///< It may move one past a barrier or out of a branch.

  /// The chip refers to `extensions`.
  Chip chip() const;
};

} // namespace heddle::detail::cl
