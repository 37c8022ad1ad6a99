#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// The same launch, in which a Require that has a barrier or a warp operation after it fails in all
/// threads of a block or in none.
Launch make_traps_uniform(const Launch &);

} // namespace heddle::ir
