#pragma once

#include "Runtime/NativeExecutable.h"

namespace heddle::codegen {

/// Links an object file into this process. Its memory is freed with the result's `owner`.
detail::NativeCode link_object(std::string_view object);

} // namespace heddle::codegen
