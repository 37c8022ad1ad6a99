// Assigns the serial code between launches to the host or to the device.
#pragma once

#include "Transforms/Pass.h"

namespace heddle::ir {

/// Puts each run of serial statements that need the device into a launch of one thread. What such a
/// launch binds and allocates is still used after it, so the result is not yet valid.
Block launch_serial_code(const Function &, PassContext &);

/// Makes the result of `launch_serial_code` valid, by passing such values through the device's
/// memory.
Block pass_values_between_launches(const Block &, const Interface &);

} // namespace heddle::ir
