#include "Interpreter/KernelLog.h"

#include "Support/DeviceLog.h"
#include "Support/Fail.h"

#include <algorithm>
#include <array>

namespace heddle::interpreter {

using detail::DeviceLog;

void clear_log(Array &words) {
  words.dimensions[0].extent = DeviceLog::words;
  if (!words.allocate()) throw std::bad_alloc();
  Bits zero = 0;
  for (int64_t i = 0; i < int64_t(DeviceLog::lines); ++i) words.write(i, &zero);
}

void report_log(const Array &words, const ir::KernelLog &log) {
  auto read = [&](uint64_t index) {
    Bits word = 0;
    words.read(int64_t(index), &word);
    return word;
  };
  auto site = [&](uint64_t number) -> const ir::KernelLog::Site & {
    if (number - first_log_number >= log.sites.size())
      fail(words.declaration.location, "the kernel's log names a site that the kernel lacks");
    return log.sites[number - first_log_number];
  };
  uint64_t used = read(DeviceLog::used);
  std::vector<uint64_t> lines(std::min(used, DeviceLog::stop_flag - DeviceLog::lines));
  for (size_t i = 0; i < lines.size(); ++i) lines[i] = read(DeviceLog::lines + i);
  detail::write_logged_lines(
      lines, used, [&](uint64_t number) -> std::string_view { return site(number).text; });
  std::array<uint64_t, DeviceLog::lines> header{};
  for (size_t i = 0; i < header.size(); ++i) header[i] = read(i);
  if (uint64_t failure = header[DeviceLog::failure])
    fail(site(failure).location, detail::logged_failure(header, site(failure).text));
}

} // namespace heddle::interpreter
