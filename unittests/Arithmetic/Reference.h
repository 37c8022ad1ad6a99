// What docs/meanings.md says each op gives. It shares no arithmetic with the library.
#pragma once

#include "Support/Scalars.h"
#include "heddle/IR/Expr.h"

#include <span>

namespace heddle::ir {

struct Typed {
  DType type;
  Bits bits;
};

/// One lane of an exact op that works lane by lane. It throws for an op that it does not know, so a
/// new row of the op table cannot go untested.
Bits reference(Op, DType result, std::span<const Typed> operands);

} // namespace heddle::ir
