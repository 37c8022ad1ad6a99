#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle::detail {

/// Throws at a store by which the iterations of a Parallel or Vectorize loop plainly accumulate
/// into one element, as in `out[0] += A[i]`. The block must have no unused loads.
void refuse_accumulations(const ir::Block &);

} // namespace heddle::detail
