// The code that runs on the CPU: all of a CPU target's code, or the code that launches a device's
// kernels. LLVM compiles it, whichever back end compiles the kernels.
#pragma once

#include "Backends/Backend.h"

namespace heddle::codegen {

/// Fills in the object file and its sites.
Objects compile_host(const Request &, const Observer &);

/// Links the host's object file into this process. The caller holds a ForkGuard.
detail::HostCode link(std::string_view object);
/// Tells gdb and perf of code that was linked from `object`. gdb forgets it with the code's owner.
void register_with_debuggers(detail::HostCode &, std::string_view object,
                             std::string_view kernel_name);
/// Makes a shared object of the host's object file, for Kernel::load.
std::string link_for_loading(std::string_view object);

} // namespace heddle::codegen
