// Integers wrap, but an extent that has wrapped describes the wrong amount of memory.
#pragma once

#include "IR/Interface.h"

namespace heddle::ir {

/// A boolean that is true where a step in computing one of the `extents` overflows its type. It is
/// the constant false if the types and the sizes' maxima rule that out.
///
/// A chain of sums and differences counts as one step, so an unsigned `a - b + c` overflows only if
/// its exact value does not fit. The arm that a select does not choose does not count, nor does the
/// operand of a bitcast or of a mask such as `& 7`, nor an unsigned negation under `&` or `%`.
Expr overflows(const Exprs &extents, const Interface &);

} // namespace heddle::ir
