#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>

namespace heddle::detail {

/// What a Kernel runs. Both functions take slots as Signature lays them out, and may be called from
/// many threads at once, under any floating-point modes.
class HEDDLE_API Executable {
public:
  virtual ~Executable() = default;
  /// Computes the extents that are expressions. Only sizes and scalars need be filled in.
  virtual void derive(const uint64_t *slots, int64_t *extents) const = 0;
  /// Runs to the end on arguments that have been checked. A failure is an Error.
  virtual void run(const uint64_t *slots) const = 0;
};

} // namespace heddle::detail
