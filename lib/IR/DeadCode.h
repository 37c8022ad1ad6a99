#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Drops each Let, Load, Warp and atomic load whose variable nothing uses. Any other Atomic loses
/// only its variable.
Block drop_unused_bindings(const Block &);

/// Also drops Local memory that feeds nothing but itself, and the branches and For loops that this
/// leaves empty.
Block drop_dead_code(const Block &);

} // namespace heddle::ir
