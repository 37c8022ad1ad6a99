#include "Support/Lines.h"

#include "Support/Scalars.h"

#include <cstdio>
#include <tuple>

namespace heddle::detail {

std::string printed_line(std::string_view format, std::span<const uint64_t> values) {
  std::string line;
  for (size_t blank = 0; !values.empty() && (blank = format.find("{}")) != format.npos;) {
    auto type = DType(values[0]);
    line.append(format.substr(0, blank)).append(number_text(type, wrap(type, values[1])));
    format.remove_prefix(blank + 2);
    values = values.subspan(2);
  }
  return line.append(format) += '\n';
}

void write_lines(std::string_view lines) {
  // As with printf, an output that is closed is no reason to fail.
  std::ignore = std::fwrite(lines.data(), 1, lines.size(), stdout);
  std::ignore = std::fflush(stdout);
}

} // namespace heddle::detail
