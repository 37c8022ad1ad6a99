// Accesses under a branch that need no mask for it. A masked access costs up to ten plain ones.
#pragma once

#include "Analysis/Facts.h"
#include "Analysis/Uniformity.h"

#include <unordered_set>

namespace heddle::ir {

/// Where both arms of a branch store to one element, they store to a cell instead, and one store
/// follows the branch.
Block merge_stores(const Block &);

/// The loads under the loop's branches that may run in every iteration: they read an array that
/// nothing writes, and are inside it wherever they stand. `facts` knows the loop's bounds, and
/// those of the loops around it.
std::unordered_set<const Stmt *> find_safe_loads(const For &, const Uniformity &, const Interface &,
                                                 Facts &);

} // namespace heddle::ir
