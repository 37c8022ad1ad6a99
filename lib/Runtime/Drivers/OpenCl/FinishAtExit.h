#pragma once

#include "Runtime/Drivers/Gpu/Gpu.h"

namespace heddle::detail::cl {

/// Makes the main thread wait for the device's queued work when it calls `exit`, before anything
/// static is destroyed. PoCL compiles a kernel on its own threads when the launch starts, and
/// crashes if LLVM's statics are gone by then.
void finish_at_exit(const Gpu &);

} // namespace heddle::detail::cl
