// The shape of a launch that is under way.
#pragma once

#include "Interpreter/Timeline.h"

namespace heddle::interpreter {

/// A thread of a launch. Both numbers count with x fastest.
struct Seat {
  int64_t block;
  uint32_t thread;
};

struct Grid {
  const Step &launch;
  const Timeline &host;
  std::array<int64_t, 6> extents; ///< By Axis.
  int64_t block = 0;              ///< The one that runs now.
  int64_t shared_bytes = 0;       ///< Of a kernel whose shared arrays have offsets.

  /// True if shared memory is ordered with no barrier. No pass adds a barrier to a kernel, so there
  /// it never is.
  bool has_lockstep(const Program &program) const {
    return program.options.lockstep && !launch.kernel;
  }

  int64_t blocks() const { return extents[0] * extents[1] * extents[2]; }
  uint32_t threads() const { return uint32_t(extents[3] * extents[4] * extents[5]); }

  /// Of a block if `first` is BlockX, and of a thread if it is ThreadX.
  std::array<int64_t, 3> coordinates(int64_t number, Axis first) const {
    int64_t width = extents[size_t(first)], height = extents[size_t(first) + 1];
    return {number % width, number / width % height, number / width / height};
  }
};

} // namespace heddle::interpreter
