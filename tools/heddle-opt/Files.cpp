#include "Files.h"

#include "IR/Parse.h"
#include "Support/Fail.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace heddle::opt {
namespace {

struct Close {
  void operator()(std::FILE *file) const {
    if (file != stdin && file != stdout) std::fclose(file);
  }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_to(const char *verb, const std::string &path) {
  const char *reason = std::strerror(errno);
  fail({}, "cannot ", verb, ' ', quote(path), ": ", reason);
}

} // namespace

std::string read_file(const std::string &path) {
  File file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) fail_to("read", path);
  std::string text;
  char piece[1 << 16];
  while (size_t length = std::fread(piece, 1, sizeof piece, file.get())) {
    if (text.size() + length > ir::max_text_bytes)
      fail({}, quote(path), " is longer than the limit of ", ir::max_text_bytes, " bytes");
    text.append(piece, length);
  }
  if (std::ferror(file.get())) fail_to("read", path);
  return text;
}

void write_file(const std::string &path, std::string_view text) {
  File file(path == "-" ? stdout : std::fopen(path.c_str(), "wb"));
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0)
    fail_to("write", path);
}

} // namespace heddle::opt
