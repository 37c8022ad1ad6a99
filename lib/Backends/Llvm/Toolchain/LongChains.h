#pragma once

namespace llvm {
class Function;
}

namespace heddle::codegen {

/// LLVM's scalar evolution takes a chain of additions, of minima or maxima, or of operations on
/// booleans as one expression with many terms. It sorts those again at each link, and strength
/// reduction tries a number of groupings that is cubic in the terms of a sum. This bounds the
/// terms, by putting a `freeze`, which costs no instruction, where a chain grows too long.
void cut_long_chains(llvm::Function &);

} // namespace heddle::codegen
