// A sweep is an unmasked vector access in a loop's own block that starts where it ended an
// iteration ago, if its array's last stride is 1. The cache serves a long one best when it is told.
#pragma once

#include "Analysis/Ranges.h"

#include <unordered_set>

namespace heddle::ir {

/// The outputs that the function never reads.
std::unordered_set<Memory> write_only_outputs(const Function &);

/// None if the loop is short, or may fail, call out or start a task.
std::vector<const Stmt *> streaming_stores(const For &, Ranges &);

/// The sweeping loads of a loop that computes too much to run far ahead of them by itself.
std::vector<const Stmt *> loads_to_prefetch(const For &, Ranges &);

} // namespace heddle::ir
