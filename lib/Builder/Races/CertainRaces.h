#pragma once

#include "IR/Interface.h"

namespace heddle::detail {

/// Throws at a write by which two iterations of a Parallel, Vectorize or tile loop are certain to
/// race, as in `Y[i] += Y[i - 1]`. The body must have no unused loads and no tile operations.
void refuse_certain_races(const ir::Interface &, const ir::Block &body);

} // namespace heddle::detail
