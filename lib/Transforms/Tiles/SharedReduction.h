#pragma once

#include "Transforms/Tiles/ThreadLoops.h"

namespace heddle::ir {

/// A thread's code for a tile operation whose plan has a shared reduction.
void emit_shared_reduction(Writer &, const ForEach &, TileBlock &);

} // namespace heddle::ir
