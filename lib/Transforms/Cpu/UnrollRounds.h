// Unrolls the rounds of a tree reduction or a scan, so that each shuffle's distance and each
// guard's limit is a constant.
//
//   d = 2                                  x += shuffle_down(x, 2)
//   while d > 0                      =>    x += shuffle_down(x, 1)
//     x += shuffle_down(x, d); d /= 2
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

Launch unroll_rounds(const Launch &);

} // namespace heddle::ir
