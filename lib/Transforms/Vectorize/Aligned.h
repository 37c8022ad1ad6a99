// Lanes that start at a multiple of their number differ in their low bits alone. So they share a
// word of a bitmap, or a row of a tile, and need no gather to read it.
#pragma once

#include "Analysis/Ranges.h"

#include <unordered_map>

namespace heddle::ir {

class Alignments {
public:
  /// Learns the variable of a Let or a For. It does not look into blocks.
  void declare(const Stmt &);
  void declare(const Expr &variable, int zeros) { zeros_[variable] = zeros; }
  /// How many of a scalar's low bits are known to be 0.
  int low_zeros(const Expr &);

private:
  int of_operation(const Expr &);

  std::unordered_map<Expr, int> zeros_;
};

/// A shift or a mask of an aligned ramp as a ramp or a broadcast, and a test of adjacent bits of
/// one word as a single comparison. Any other vector stays as it is.
Expr use_alignment(const Expr &, Alignments &, Ranges &);

} // namespace heddle::ir
