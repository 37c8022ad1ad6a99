#pragma once

#include "heddle/IR/Function.h"

namespace heddle::ir {

/// `parse`, for a part of a file that begins on the line of `start`.
Function parse_at(std::string_view text, const Location &start);

} // namespace heddle::ir
