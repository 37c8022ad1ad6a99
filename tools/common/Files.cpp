#include "Files.h"

#include "Support/Fail.h"
#include "Support/Files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace heddle::tools {
namespace {

[[noreturn]] void fail_to(const char *verb, const std::string &path) {
  const char *reason = std::strerror(errno);
  fail({}, "cannot ", verb, ' ', quote(path), ": ", reason);
}

/// The stream that `path` stands for, as /dev/stdout does, or null. The shell may have redirected
/// the stream to a regular file, and replacing that file would lose what else is written there.
FILE *standard_stream(const std::string &path) {
  if (path == "-") return stdout;
  std::error_code ignored;
  for (FILE *stream : {stdout, stderr})
    if (std::filesystem::equivalent(path, concat("/dev/fd/", fileno(stream)), ignored))
      return stream;
  return nullptr;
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
  if (std::ferror(stdin)) fail_to("read", path);
  return bytes;
}

void write_output(const std::string &path, std::string_view bytes) {
  FILE *stream = standard_stream(path);
  if (!stream) return detail::replace_file(path, bytes);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream) != bytes.size() || std::fflush(stream))
    fail_to("write", path);
}

} // namespace heddle::tools
