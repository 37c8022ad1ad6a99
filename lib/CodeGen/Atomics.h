#pragma once

#include "CodeGen/Address.h"

namespace heddle::codegen {

/// One lane's atomic on an element of the array. It takes and gives values as they are stored.
llvm::Value *emit_atomic(PieceBuilder &, ir::AtomicOp, const Array &, llvm::Value *pointer,
                         llvm::Value *value, llvm::Value *expected);

} // namespace heddle::codegen
