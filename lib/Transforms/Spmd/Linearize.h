#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Who must reach a Warp together.
enum class Convergence { BarriersOnly, EachWarp, WholeBlock };

/// The same launch, in which all threads of a block reach each Barrier together. The loops that
/// hold a place where threads meet are neither Parallel nor Vectorize.
Launch linearize(const Launch &, Convergence);

} // namespace heddle::ir
