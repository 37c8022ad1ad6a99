// Whole files. A failure is an Error at `at` that names the file and the cause.
#pragma once

#include "heddle/Support/Location.h"

#include <cstdint>
#include <filesystem>

namespace heddle::detail {

/// Refuses a file that is longer than `max_bytes`.
HEDDLE_API std::string read_file(const std::filesystem::path &, int64_t max_bytes = INT64_MAX,
                                 const Location &at = {});

/// Replaces a file atomically and durably: it writes a temporary file beside it, syncs that and
/// renames it. So an Error or a power failure leaves the old bytes. Symbolic links are followed,
/// and an existing file keeps its permissions. A device or a pipe is simply written to.
HEDDLE_API void replace_file(const std::filesystem::path &, std::string_view bytes,
                             const Location &at = {});
/// The name of each such temporary file starts with this.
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
