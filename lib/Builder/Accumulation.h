#pragma once

#include "IR/Interface.h"

namespace heddle::detail {

/// Throws at a store by which the iterations of a Parallel or Vectorize loop plainly accumulate
/// into one element, as in `out[0] += A[i]`. The body must have no unused loads.
void refuse_accumulations(const ir::Interface &, const ir::Block &body);

} // namespace heddle::detail
