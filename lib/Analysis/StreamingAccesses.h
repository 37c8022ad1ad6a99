// A streaming access is an unmasked vector access, directly in a loop's body, that starts where it
// ended in the previous iteration (given that its array's last stride is 1). In a long loop, such a
// load gains from a prefetch, and such a store from bypassing the cache.
#pragma once

#include "Analysis/Ranges.h"

#include <unordered_set>

namespace heddle::ir {

/// The outputs that the function never reads.
std::unordered_set<Memory> write_only_outputs(const Function &);

/// The streaming stores of a loop. None if the loop is short, or may fail, call out or start a
/// task.
std::vector<const Stmt *> streaming_stores(const For &, Ranges &);

/// The streaming loads of a loop, if it has so much arithmetic that out-of-order execution would
/// not start them early enough.
std::vector<const Stmt *> loads_to_prefetch(const For &, Ranges &);

/// False if the loop is known to have few iterations, as the tail of a vector loop does.
bool may_be_long(const For &, Ranges &);

} // namespace heddle::ir
