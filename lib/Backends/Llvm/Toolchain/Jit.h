#pragma once

#include "Runtime/Abi/NativeCode.h"

namespace heddle::codegen {

/// Links an object file into this process. Its memory is freed with the result's `owner`.
detail::HostCode link_object(std::string_view object);

/// The files of this process's libraries that define what generated code may import.
std::vector<std::string> imported_libraries();

} // namespace heddle::codegen
