// From a file to a Kernel.
#pragma once

#include "Options.h"

namespace heddle::run {

/// Compiles the text form, or loads an artifact: the content tells which.
Kernel open_kernel(const Options &, const Device &);

} // namespace heddle::run
