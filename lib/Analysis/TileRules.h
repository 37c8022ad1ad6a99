#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle::ir {

/// Refuses a tile operation that the threads of a block may not do together: one that only some
/// reach, that uses what differs between them, or that contains another convergent operation.
void check_tile_rules(const Block &);

} // namespace heddle::ir
