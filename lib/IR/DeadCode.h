#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle::ir {

/// Drops each Let and Load whose variable nothing uses.
Block drop_unused_bindings(const Block &);

/// Also drops Local memory that feeds nothing but itself, and the branches and For loops that this
/// leaves empty.
Block drop_dead_code(const Block &);

} // namespace heddle::ir
