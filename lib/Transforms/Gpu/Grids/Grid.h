#pragma once

#include "Transforms/Pass.h"
#include "Transforms/Writer.h"

namespace heddle::ir {

/// Emits host code and launches that do what this independent loop does. Serial code at the end
/// puts the results of its reductions in their cells. False, with nothing emitted, if the loop
/// allocates memory whose size cannot be known before it runs.
bool emit_grid(Writer &host, const For &, int warp_size, PassContext &);

} // namespace heddle::ir
