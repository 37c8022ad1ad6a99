// Integer division as a multiplication, after Granlund and Montgomery, "Division by Invariant
// Integers using Multiplication" (1994).
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Emitter.h"

namespace heddle::ir {

/// What is computed once from a scalar divisor. It serves every divisor, 0 included.
class Reciprocal {
public:
  /// Emits the Lets that it needs, which are none for a constant. `range` bounds the divisor.
  Reciprocal(Emitter &, const Expr &divisor, Range range);

  /// `dividend / divisor` for Div, and `dividend % divisor` for Rem. The dividend may be a vector.
  Expr divide(Op, const Expr &dividend, Range) const;

private:
  Expr unsigned_quotient(const Expr &dividend, bool is_small) const;
  Expr signed_quotient(const Expr &dividend) const;

  DType type_; ///< It has at least 16 bits, since few chips multiply bytes.
  Range range_;
  Expr magnitude_, sign_, nonzero_;
  Expr multiplier_, shift_, first_shift_, last_shift_, signed_multiplier_;
};

} // namespace heddle::ir
