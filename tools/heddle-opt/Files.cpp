#include "Files.h"

#include "Support/Fail.h"
#include "Support/Files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace heddle::tools {
namespace {

[[noreturn]] void fail_to(const char *verb) {
  const char *reason = std::strerror(errno);
  fail({}, "cannot ", verb, " '-': ", reason);
}

} // namespace

std::string read_input(const std::string &path, int64_t max_bytes) {
  if (path != "-") return detail::read_file(path, max_bytes);
  // Opening /dev/stdin would rewind a file, and fail on a socket.
  std::string bytes;
  char piece[1 << 16];
  while (size_t length = std::fread(piece, 1, sizeof piece, stdin)) {
    if (int64_t(bytes.size() + length) > max_bytes)
      fail({}, "'-' is longer than the limit of ", max_bytes, " bytes");
    bytes.append(piece, length);
  }
  if (std::ferror(stdin)) fail_to("read");
  return bytes;
}

void write_output(const std::string &path, std::string_view bytes) {
  if (path != "-") return detail::replace_file(path, bytes);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0)
    fail_to("write");
}

} // namespace heddle::tools
