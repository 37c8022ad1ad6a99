// Tells the user what keeps a vector loop from its full speed.
#pragma once

#include "Transforms/Cpu/Vectorize/Estimate.h"
#include "Transforms/Pass.h"

namespace heddle::ir {

void remark_scattered(PassContext &, const Estimate &);
/// `rejected` is the estimate of the vector code that the loop does not get.
void remark_scalar_loop(PassContext &, const Location &loop, const Estimate &rejected);

} // namespace heddle::ir
