// A tile operation as each thread of a GPU's block runs it.
#pragma once

#include "Transforms/Tiles/ThreadLoops.h"

namespace heddle::ir {

void distribute(Writer &, const ForEach &, TileBlock &);

} // namespace heddle::ir
