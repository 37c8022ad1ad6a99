// What a kernel's `print` writes.
#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>
#include <span>
#include <string>

namespace heddle::detail {

/// The format with a value in place of each "{}", and a newline. A value is two words: its DType,
/// and one whose low bytes are its own.
HEDDLE_API std::string printed_line(std::string_view format, std::span<const uint64_t> values);

/// To stdout, at once and in one piece, whatever other threads print.
HEDDLE_API void write_lines(std::string_view);

} // namespace heddle::detail
