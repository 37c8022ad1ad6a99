// One array as both an input and an output.
//
// Every pass, and LLVM, assumes that no store changes an input. So a call that works in place does
// not run the kernel's usual code, but that of its *in-place form*: a second function, which loads
// from the output where the first loads from the input. That one is compiled as any other is.
#pragma once

#include "heddle/IR/Function.h"

#include <cstddef>
#include <span>
#include <vector>

namespace heddle::ir {

/// By their numbers among the parameters.
struct InPlacePair {
  size_t input, output;
};

/// Up to `most` pairs of one type and shape, in which no element of the input is read after the
/// same element of the output may have been written. It takes time in the size of the function.
std::vector<InPlacePair> find_in_place_pairs(const Function &, size_t most);

/// The function with one more parameter, a u64 that has bit k set if pair k is one array. It is
/// never 0.
Function in_place_form(const Function &, std::span<const InPlacePair>);

} // namespace heddle::ir
