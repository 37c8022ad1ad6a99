// Whole files. A failure is an Error at `at` that names the file and the cause.
#pragma once

#include "heddle/Support/Location.h"

#include <filesystem>

namespace heddle::detail {

/// One of more than `max_bytes` is refused; a regular file, without being read.
HEDDLE_API std::string read_file(const std::filesystem::path &, int64_t max_bytes,
                                 const Location &at = {});

/// A reader finds the old bytes or the new, also after a power failure, and an Error leaves the
/// old. Meanwhile there is a file beside it, whose name starts with `unfinished_prefix`. Links are
/// followed, and a file that exists keeps its permissions.
HEDDLE_API void replace_file(const std::filesystem::path &, std::string_view bytes,
                             const Location &at = {});
inline constexpr std::string_view unfinished_prefix = ".heddle-unfinished-";

// Files that Heddle makes for itself, perhaps in a folder that others use. They hold the user's
// code and tables, so they are for this user alone, whatever the umask.

/// Makes the folder and any missing parent, with mode 0700. One that exists is left as it is.
HEDDLE_API std::error_code make_private_folder(const std::filesystem::path &);
/// Puts a new file of mode 0600 in the place of whatever has that name, a link included. A reader
/// finds the old bytes or the new, but this does not wait for the disk.
HEDDLE_API void write_private_file(const std::filesystem::path &, std::string_view bytes);
/// These two refuse a link, and a file that another user owns or may write.
HEDDLE_API std::string read_private_file(const std::filesystem::path &, int64_t max_bytes);
HEDDLE_API void append_to_private_file(const std::filesystem::path &, std::string_view bytes);

} // namespace heddle::detail
