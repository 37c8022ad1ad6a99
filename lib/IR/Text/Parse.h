#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Keeps lines and columns within an int.
inline constexpr size_t max_text_bytes = size_t(1) << 28;

/// `parse`, for a part of a file that begins on the line of `start`.
Function parse_at(std::string_view text, const Location &start);

} // namespace heddle::ir
