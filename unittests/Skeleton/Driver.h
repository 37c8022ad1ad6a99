#pragma once

#include "heddle/Support/Target.h"

namespace heddle::skeleton {

/// Adds the skeleton's row to the table of drivers, so that "skeleton:0" opens a device with this
/// target. Call it once.
void register_driver(const Target &);

} // namespace heddle::skeleton
