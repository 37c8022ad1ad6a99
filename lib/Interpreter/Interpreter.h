// The definition of what a function means, and the `check` device.
#pragma once

#include "Runtime/Executable.h"
#include "heddle/IR/Function.h"

namespace heddle::ir {

/// Runs any valid function, the output of any pass included. A run ends with an Error at the first
/// access out of bounds, read of uninitialised memory, race, or allocation that fails.
std::shared_ptr<detail::Executable> make_interpreter(const Function &);

} // namespace heddle::ir
