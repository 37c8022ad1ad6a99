// How a GPU's kernels report failures and print. Saved code depends on this layout.
#pragma once

#include "Support/Limits.h"
#include "heddle/Support/Export.h"

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace heddle::detail {

/// The indices of the 64-bit words in the log. A word that is 0 stands for none.
struct DeviceLog {
  /// If the first failure is a bounds check, its indices and then its extents.
  static constexpr uint64_t access = 0;
  static constexpr uint64_t rank = 2 * max_rank; ///< Of that access.
  /// The site of the first requirement that failed. A LogTicket points at this word.
  static constexpr uint64_t failure = rank + 1;
  /// The number of this call's launch that failed.
  static constexpr uint64_t stopped_by = failure + 1;
  /// How many words the printed lines have asked for.
  static constexpr uint64_t used = failure + 2;
  /// Where the lines start. Each is a site, a count, and that many values as `print` takes them.
  static constexpr uint64_t lines = failure + 3;
  static constexpr uint64_t room = 1 << 20; ///< A line that would start past this is dropped.
  /// The address of a word in the host's memory, which is set when the call is cancelled.
  static constexpr uint64_t stop_flag = lines + room + 2 + 2 * max_call_values;
  static constexpr uint64_t words = stop_flag + 1;
};

/// The message of the requirement that a kernel fails when it finds that flag set.
inline constexpr std::string_view cancelled_message = "the kernel was cancelled";

/// The message of the failure in a log that starts with `words`. `text` is that of its site.
HEDDLE_API std::string logged_failure(std::span<const uint64_t> words, std::string_view text);

/// Prints the lines in `words`, which are the log's words from `lines` on. `used` is its word of
/// that name.
HEDDLE_API void write_logged_lines(std::span<const uint64_t> words, uint64_t used,
                                   const std::function<std::string_view(uint64_t site)> &format_of);

} // namespace heddle::detail
