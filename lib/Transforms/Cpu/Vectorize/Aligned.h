// If the first lane's index is a multiple of the lane count, the indices differ only in their low
// bits. The lanes then share a word of a bitmap, or a row of a tile, and need no gather.
#pragma once

#include "Analysis/Alignments.h"
#include "Analysis/Ranges.h"

namespace heddle::ir {

/// Rewrites a shift or a mask of an aligned ramp as a broadcast plus constants, and a test of
/// adjacent bits of one word as a single comparison. Any other vector stays as it is.
Expr use_alignment(const Expr &, Alignments &, Ranges &);

} // namespace heddle::ir
