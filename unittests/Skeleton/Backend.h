#pragma once

#include "heddle/Support/Target.h"

namespace heddle::skeleton {

/// Adds the skeleton's family and back end to their tables, and gives its one chip. Call it once.
Target register_backend();

} // namespace heddle::skeleton
