#pragma once

#include "Runtime/Abi/NativeCode.h"

namespace heddle::codegen {

/// Tells gdb and perf of code that was linked from `object`. gdb forgets it with the code's owner.
void register_with_debuggers(detail::HostCode &, std::string_view object,
                             std::string_view kernel_name);

} // namespace heddle::codegen
