// The host and a GPU may round an inexact function differently.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Binds with a Let each inexact function in an extent, a loop's bound or a branch that the host
/// may run. The device then gets the host's value. With its own, it might check an index against
/// another extent than the array has.
Block bind_inexact_values(const Block &);

} // namespace heddle::ir
