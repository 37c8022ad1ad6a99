// Interchanges a grid-stride or block-stride loop with the loop over the threads. A block then
// moves through memory in whole runs, and the lanes need no mask.
//
//   for i in first + t..n step 4096        for base in first..n step 4096
//     B[i] = A[i]                    =>      barrier
//                                            if base + t < n { B[base + t] = A[base + t] }
#pragma once

#include "Analysis/Ranges.h"
#include "Target/Chip.h"

namespace heddle::ir {

Launch interchange_strided_loops(const Launch &, Ranges &, const Chip &);

} // namespace heddle::ir
