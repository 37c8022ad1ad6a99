// Loads an artifact's host code, which is an ELF shared object.
#pragma once

#include "Runtime/Abi/NativeCode.h"

#include <string>
#include <string_view>

namespace heddle::detail {

/// A failure is an Error at `at`, which names the kernel.
HostCode load_shared_object(std::string_view bytes, const std::string &kernel_name,
                            const Location &at);

} // namespace heddle::detail
