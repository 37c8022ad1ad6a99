#pragma once

#include "heddle/IR/Stmt.h"

namespace heddle::ir {

/// The same launch, in which all threads of a block reach each Barrier together, and each Warp too
/// if that is asked for. The loops that hold them are neither Parallel nor Vectorize.
Launch converge(const Launch &, bool warps_too);

} // namespace heddle::ir
