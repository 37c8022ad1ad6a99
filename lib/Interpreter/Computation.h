// One operation, on registers.
#pragma once

#include "IR/Evaluate.h"

#include <span>

namespace heddle::interpreter {

/// An index into a thread's registers. A vector takes one a lane, in a row.
using Register = uint32_t;

struct Computation {
  using Routine = void (*)(const Computation &, Bits *registers);

  /// Operands past the arity are ignored, but must be as wide as the first.
  Computation(const ir::Expr &operation, Register result, Register a, Register b, Register c);

  Routine routine;
  ir::Op op;
  ir::OpTypes types;
  uint32_t lanes; ///< Of the result or the operands, whichever has more.
  Register result, a, b, c;
};

inline void compute(std::span<const Computation> computations, Bits *registers) {
  for (const Computation &computation : computations) computation.routine(computation, registers);
}

} // namespace heddle::interpreter
