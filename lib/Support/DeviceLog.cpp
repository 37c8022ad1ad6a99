#include "Support/DeviceLog.h"

#include "Support/Fail.h"
#include "Support/Lines.h"
#include "Support/OutOfBounds.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <vector>

namespace heddle::detail {

std::string logged_failure(std::span<const uint64_t> words, std::string_view text) {
  uint64_t rank = std::min<uint64_t>(words[DeviceLog::rank], max_rank);
  std::span access = words.subspan(DeviceLog::access, 2 * rank);
  if (access.empty()) return std::string(text);
  return out_of_bounds_message(text, std::vector<int64_t>(access.begin(), access.end()));
}

void write_logged_lines(std::span<const uint64_t> words, uint64_t used,
                        const std::function<std::string_view(uint64_t site)> &format_of) {
  std::string text;
  size_t at = 0;
  while (at + 2 <= words.size() && at < DeviceLog::room) {
    std::span values = words.subspan(at + 2);
    values = values.first(2 * std::min(words[at + 1], values.size() / 2));
    for (size_t i = 0; i < values.size(); i += 2)
      if (values[i] >= all_dtypes.size()) fail({}, "a kernel's log holds a value of no known type");
    text += printed_line(format_of(words[at]), values);
    at += 2 + values.size();
  }
  if (at < used) text += "(the device's log is full, so later lines are missing)\n";
  if (!text.empty()) write_lines(text);
}

} // namespace heddle::detail
