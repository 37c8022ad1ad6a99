// Calling a GPU's kernel with the host's arrays.
#pragma once

#include "heddle/Runtime/Kernel.h"

namespace heddle::fuzz {

/// Calls `kernel`, which was compiled for `device`. On a GPU, each array in the host's memory is
/// copied there with its strides and alignment, and copied back even if the call fails.
void call_staged(const Kernel &kernel, const Device &device, std::span<const Arg>,
                 const std::stop_token & = {});

} // namespace heddle::fuzz
