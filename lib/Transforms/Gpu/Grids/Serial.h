// Dividing the code between launches among the host and the device.
#pragma once

#include "Transforms/Pass.h"

namespace heddle::ir {

/// Puts each run of serial statements that need the device into a launch of one thread. What such a
/// launch binds and allocates is still used after it, so the result is not yet valid.
Block launch_serial_code(const Function &, PassContext &);

/// Makes that valid, by way of the device's memory.
Block connect_launches(const Block &, const Interface &);

} // namespace heddle::ir
