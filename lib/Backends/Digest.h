#pragma once

#include <string>

namespace heddle::codegen {

/// The BLAKE3 hash of the bytes, in hexadecimal. It is in this layer because LLVM computes it.
std::string digest(std::string_view bytes);

} // namespace heddle::codegen
