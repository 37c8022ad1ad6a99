// The cells that a loop moves in equal steps: its basic induction variables.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// A scalar in memory that each whole iteration loads, and stores once with `step` added.
struct Cursor {
  const Load *load; ///< It gives the value at the start of the iteration.
  Expr step;        ///< It is known before the loop.
};

/// Those of a While or a For whose iterations run in order. Nothing here rules out a write by
/// another thread, so use only the cursors that are cells.
std::vector<Cursor> cursors_of(const Stmt &loop);

} // namespace heddle::ir
