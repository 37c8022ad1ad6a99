// Lanes that start at a multiple of their number differ in their low bits alone. So they share a
// word of a bitmap, or a row of a tile, and need no gather to read it.
#pragma once

#include "Analysis/Alignments.h"
#include "Analysis/Ranges.h"

namespace heddle::ir {

/// A shift or a mask of an aligned ramp as a ramp or a broadcast, and a test of adjacent bits of
/// one word as a single comparison. Any other vector stays as it is.
Expr use_alignment(const Expr &, Alignments &, Ranges &);

} // namespace heddle::ir
