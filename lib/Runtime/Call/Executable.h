#pragma once

#include "Runtime/Stop.h"
#include "heddle/Support/Export.h"

#include <cstdint>

namespace heddle::detail {

/// What a Kernel runs. Its functions take slots as Signature lays them out, and may be called from
/// many threads at once, under any floating-point modes.
class HEDDLE_API Executable {
public:
  virtual ~Executable() = default;
  /// Computes the extents that are expressions. Only sizes and scalars need be filled in.
  virtual void derive(const uint64_t *slots, int64_t *extents) const = 0;
  /// Runs to the end on arguments that have been checked. A failure is an Error.
  virtual void run(const uint64_t *slots) const = 0;
  /// The same, but a request to stop makes it throw Cancelled. By default, only a request that
  /// comes before the start does.
  virtual void run_until(const uint64_t *slots, const std::stop_token &stop) const {
    throw_if_stopped(stop);
    run(slots);
  }
};

} // namespace heddle::detail
