#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Moves up the outermost allocations that depend only on the arguments, so that a call that cannot
/// make them has written nothing.
Block allocations_first(const Block &body);

/// False if the block's statements can join the block around it, and hold no memory for longer.
bool needs_own_scope(const Block &);

} // namespace heddle::ir
