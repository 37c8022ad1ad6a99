// Whole files. A failure is an Error at `at` that names the file and the cause.
#pragma once

#include "heddle/Support/Location.h"

#include <filesystem>

namespace heddle::detail {

/// One of more than `most_bytes` is refused; a regular file, without being read.
HEDDLE_API std::string read_file(const std::filesystem::path &, int64_t most_bytes,
                                 const Location &at = {});

/// A reader finds the old bytes or the new, and a failure leaves the old. Meanwhile there is a
/// file beside it, whose name starts with `unfinished_prefix`.
HEDDLE_API void replace_file(const std::filesystem::path &, std::string_view bytes,
                             const Location &at = {});
inline constexpr std::string_view unfinished_prefix = ".heddle-unfinished-";

} // namespace heddle::detail
