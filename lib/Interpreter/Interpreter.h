// The definition of what a function means, and the `check` device.
#pragma once

#include "IR/Nodes.h"
#include "Runtime/Call/Executable.h"

namespace heddle::ir {

struct InterpreterOptions {
  /// If false, only barriers order shared memory, and every thread of a block must reach each.
  bool lockstep = true;
  int warp_size = 32; ///< Unless the function has fixed its own.
};

/// Runs any valid function, the output of any pass included. A run ends with an Error at the first
/// access out of bounds, read of uninitialised memory, race, divergent barrier, or allocation or
/// Require that fails.
std::shared_ptr<detail::Executable> make_interpreter(const Function &,
                                                     const InterpreterOptions & = {});

} // namespace heddle::ir
