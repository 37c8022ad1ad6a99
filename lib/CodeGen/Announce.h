#pragma once

#include "Runtime/NativeExecutable.h"

namespace heddle::codegen {

/// Tells gdb and perf of code that was linked from `object`. gdb forgets it with the code's owner.
void announce(detail::HostCode &, std::string_view object, std::string_view kernel_name);

} // namespace heddle::codegen
