// Warp emulation: on the CPU, threads are loop iterations, so votes and warp operations pass their
// values through arrays. Those of a block of one warp are small enough to stay in registers.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Four steps, each of which all threads finish before the next starts.
struct WarpEmulation {
  Block set_up;  ///< Once a block.
  Block send;    ///< By each thread.
  Block combine; ///< Once a block.
  Block receive; ///< By each thread.
};

WarpEmulation expand_vote(const Barrier &, const Location &);
WarpEmulation expand_warp(const Warp &, const Launch &, int warp_size, const Location &);

} // namespace heddle::ir
