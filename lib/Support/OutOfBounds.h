// The words in which every device reports an access out of bounds.
#pragma once

#include "heddle/Support/Export.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace heddle::detail {

/// "the read of element [{}] of 'A'".
HEDDLE_API std::string describe_access(bool writes, bool is_atomic, std::string_view array);

/// The start of a report: `access`, which is from `describe_access`, with these indices and this
/// shape. Each is a list with commas.
HEDDLE_API std::string out_of_bounds_message(std::string_view access, std::string_view indices,
                                             std::string_view shape);

/// The whole report. `values` holds the indices, and then as many extents.
HEDDLE_API std::string out_of_bounds_message(std::string_view access,
                                             std::span<const int64_t> values);

} // namespace heddle::detail
