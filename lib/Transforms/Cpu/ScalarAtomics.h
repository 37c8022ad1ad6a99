// Takes a loop off the SIMD lanes if it does little but update elements that its data selects, as a
// histogram does. Each lane would make its own update anyway, after its index had passed through
// the stack.
//
//   for i in 0..n vectorize       =>   for i in 0..n
//     atomic add H[X[i]], 1              atomic add H[X[i]], 1
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

Function scalarize_atomic_loops(const Function &);

} // namespace heddle::ir
