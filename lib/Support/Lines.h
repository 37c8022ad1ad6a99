// What a kernel's `print` writes.
#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>
#include <span>
#include <string>

namespace heddle::detail {

/// Returns the format with a value in place of each "{}", and a newline. Each value takes two
/// words: its DType, and then its bits in the low bytes.
HEDDLE_API std::string printed_line(std::string_view format, std::span<const uint64_t> values);

/// Writes to stdout and flushes it. Text from other threads cannot land in the middle.
HEDDLE_API void write_lines(std::string_view);

} // namespace heddle::detail
