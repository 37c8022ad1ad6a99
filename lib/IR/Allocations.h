#pragma once

#include "IR/Effects.h"

#include <unordered_map>

namespace heddle::ir {

/// Moves up the outermost allocations that depend only on the arguments, so that a call that cannot
/// make them has written nothing.
Block allocations_first(const Block &body);

/// False if the block's statements can join the block around it, and hold no memory for longer.
bool needs_own_scope(const Block &);

/// For each array that a block allocates, the last of the block's statements that accesses it. The
/// latest come first.
using LastUses = std::vector<std::pair<const Stmt *, Memory>>;
/// `accesses_of` visits a statement's accesses, those in its blocks included.
LastUses find_last_uses(const Block &,
                        const std::function<void(const Stmt &, const AccessAction &)> &accesses_of);

/// A Local can reuse the memory of an earlier one whose last use has passed, if their types and
/// constant extents agree. This maps each such Local to the first array that had the memory.
std::unordered_map<Memory, Memory> find_reusable_arrays(const Block &);

} // namespace heddle::ir
