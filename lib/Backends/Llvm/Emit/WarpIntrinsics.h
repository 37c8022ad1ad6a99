#pragma once

#include "Backends/Llvm/Emit/Expressions.h"

namespace heddle::codegen {

/// Where a thread stands in its block and its warp.
struct WarpShape {
  WarpShape(const ir::Launch &, int warp_size);

  ir::Expr thread;
  ir::Expr lane;
  ir::Expr members; ///< A u32 with a bit for each of the first 32 lanes that exists.
};

/// Takes what lower-warps leaves: no mask, no reduction, and no source lane that is missing.
llvm::Value *emit_warp(PartBuilder &, ExprEmitter &, const ir::Warp &, const WarpShape &);

} // namespace heddle::codegen
