#pragma once

#include "Runtime/Drivers/OpenCl/Device.h"

namespace heddle::detail::cl {

/// `queue` runs its commands in order. It has a clock if it was made with profiling.
std::unique_ptr<CommandQueue> make_command_queue(const Device &, Resource queue, bool has_clock);

} // namespace heddle::detail::cl
