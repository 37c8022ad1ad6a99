#pragma once

#include "Backends/OpenClC/Helpers.h"
#include "IR/Nodes.h"

namespace heddle::codegen::clc {

/// Defines the function for an atomic, and gives its name. `space` is "global", "local" or
/// "private". It takes the element's address, any expected value and any operand, and gives the old
/// value.
std::string atomic_function(Helpers &, ir::AtomicOp, DType, std::string_view space);

} // namespace heddle::codegen::clc
