// Keeps in a register a small array that scalar stores fill and vector loads read, such as the
// totals of a block's warps. In memory the load would stall, because a CPU cannot forward several
// stores to one load.
//
//   store S[k] = x     =>     store S[0..8] = select(0..8 == k, x, S[0..8])
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// The function must be vectorised already.
Function blend_stores(const Function &, int vector_bits);

} // namespace heddle::ir
