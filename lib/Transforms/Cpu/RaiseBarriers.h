// Moves a barrier up past a thread's private work, so that the work's results need no context
// arrays. A barrier is inserted as late as possible, which suits a GPU but not loop fission.
//
//   store S[t] = 0               store S[t] = 0
//   load x = Input[t]      =>    barrier
//   barrier                      load x = Input[t]
//   atomic S[k] += x             atomic S[k] += x
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

Launch raise_barriers(const Launch &, const Interface &);

} // namespace heddle::ir
