// The functions that a GPU takes from its vendor's library.
#pragma once

#include "Backends/Llvm/Emit/Arithmetic.h"

namespace heddle::codegen {

/// The same f32 or f64, of which LLVM then knows nothing.
llvm::Value *hidden(PartBuilder &, llvm::Value *);

llvm::Value *emit_vendor_call(PartBuilder &, ir::Op, Operands);

/// Gives each function that those calls name its body, to be inlined.
void link_vendor_math(llvm::Module &, const Chip &);

} // namespace heddle::codegen
