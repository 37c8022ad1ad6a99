// Which allocations may be read before they are written.
#pragma once

#include "IR/Nodes.h"

#include <vector>

namespace heddle::ir {

struct UnwrittenRead {
  const Stmt *allocation;
  const Stmt *read;     ///< The first of which no proof was found.
  bool needs_a_barrier; ///< Other threads store to the array, in no known order with the read.
};

/// One entry for each such allocation. Every read of any other comes after a store to its element,
/// even if the function has races, provided that all accesses are in bounds.
///
/// `is_lockstep` says that shared memory will be in lockstep.
std::vector<UnwrittenRead> find_unwritten_reads(const Function &, bool is_lockstep);

} // namespace heddle::ir
