// Loops in which each thread starts one element after its neighbour, such as grid-stride loops. As
// they are written, each lane has a count of its own, so every iteration needs a mask.
#pragma once

#include "Analysis/Ranges.h"
#include "Target/Chip.h"

namespace heddle::ir {

/// Moves each such loop outside the loop over the threads, so that a block goes through memory in
/// whole runs.
///
///   for i in first + t..n step 4096        for base in first..n step 4096
///     B[i] = A[i]                    =>      barrier
///                                            if base + t < n { B[base + t] = A[base + t] }
Launch interchange_strided_loops(const Launch &, Ranges &, const Chip &);

/// In a launch of one warp, splits off the last iteration, which is the only one that needs a mask.
Launch peel_strided_loops(const Launch &warp, Ranges &);

} // namespace heddle::ir
