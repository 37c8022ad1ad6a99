#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Which threads must reach a Warp statement together, if any.
enum class Convergence { BarriersOnly, EachWarp, WholeBlock };

/// The same launch, in which all threads of a block reach each Barrier together. A loop that holds
/// a convergent operation becomes serial.
Launch linearize(const Launch &, Convergence);

} // namespace heddle::ir
