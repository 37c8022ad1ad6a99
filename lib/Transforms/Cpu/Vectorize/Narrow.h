// Narrowing of vector index arithmetic. An index has 64 bits, which halves the lanes of a register,
// and 64-bit vectors have no division.
#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// `wide` is the vector form of `scalar`. Gives it in 32-bit arithmetic where that is exact for the
/// active lanes and cheaper, or else as it is.
Expr narrow(const Expr &scalar, const Expr &wide, Ranges &);

/// A test, made before the loop, under which more of its body narrows.
struct SmallIndices {
  Expr condition;
  std::unique_ptr<Ranges> ranges; ///< In the body, given the condition.
};

class Uniformity;

/// Absent if no test would save a costly operation.
std::optional<SmallIndices> assume_small_indices(const For &, const Uniformity &, Ranges &);

} // namespace heddle::ir
