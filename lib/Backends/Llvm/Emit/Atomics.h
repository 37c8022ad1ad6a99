#pragma once

#include "Backends/Llvm/Emit/ArrayView.h"

namespace heddle::codegen {

/// One lane's atomic on an element of the array. It takes and gives values as they are stored.
llvm::Value *emit_atomic(PartBuilder &, ir::AtomicOp, const ArrayView &, llvm::Value *pointer,
                         llvm::Value *value, llvm::Value *expected);

} // namespace heddle::codegen
