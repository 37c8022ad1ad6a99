// The functions that a GPU takes from its vendor's library.
#pragma once

#include "Backends/Llvm/Emit/Arithmetic.h"

namespace heddle::codegen {

struct MathLibrary;

/// The same value, of which LLVM then knows nothing. `constraint` names its kind of register.
llvm::Value *opaque(llvm::IRBuilderBase &, llvm::Value *, const char *constraint);

llvm::Value *emit_vendor_call(PartBuilder &, ir::Op, Operands);
/// Calls the function whose symbol is the library's prefix, the op's name and `suffix`.
llvm::Value *call_library(PartBuilder &, ir::Op, Operands, std::string_view suffix);

/// Gives each function that those calls name its body, to be inlined.
void link_vendor_math(llvm::Module &, const MathLibrary &);

} // namespace heddle::codegen
