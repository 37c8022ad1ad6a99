// A tile operation as each thread of a GPU's block runs it.
#pragma once

#include "Transforms/Tiles/Infer.h"
#include "Transforms/Writer.h"

namespace heddle::ir {

/// What the tile operations of one launch have in common.
struct TileBlock {
  const Launch &launch;
  int warp_size;
  LaunchLayouts layouts;
  /// The Local that holds a thread's slots of each fragment.
  std::unordered_map<Memory, Memory> registers;
  Block scratch; ///< Allocations of shared memory, for the top of the launch.
};

void distribute(Writer &, const ForEach &, TileBlock &);

} // namespace heddle::ir
