#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Joins neighbouring ForEach statements of one shape, if each iteration needs only what the same
/// one wrote, and hands those values on directly. A tile that only carried them is then dead.
Block fuse_tile_operations(const Block &);

} // namespace heddle::ir
