#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Fuses adjacent ForEach statements of one shape, if each iteration reads only what the same
/// iteration wrote, and forwards those stores to their loads. A temporary tile then becomes dead
/// code.
Block fuse_tile_operations(const Block &);

} // namespace heddle::ir
