#include "Support/Files.h"

#include "Support/Fail.h"

#include <cstdio>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle::detail {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_to(const char *verb, const fs::path &path, const Location &at, int cause) {
  fail(at, "cannot ", verb, ' ', quote(path.native()), ": ",
       std::generic_category().message(cause));
}

bool write_all(const fs::path &path, const char *mode, std::string_view bytes) {
  File file(std::fopen(path.c_str(), mode));
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fclose(file.release()) == 0;
}

} // namespace

std::string read_file(const fs::path &path, int64_t most_bytes, const Location &at) {
  File file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_to("read", path, at, errno);
  auto check_length = [&](int64_t length) {
    if (length > most_bytes)
      fail(at, quote(path.native()), " is longer than the limit of ", most_bytes, " bytes");
  };
  check_length(status.st_size);

  std::string bytes;
  bytes.reserve(status.st_size);
  char piece[1 << 14];
  while (size_t length = std::fread(piece, 1, sizeof piece, file.get())) {
    check_length(int64_t(bytes.size() + length));
    bytes.append(piece, length);
  }
  if (std::ferror(file.get())) fail_to("read", path, at, errno);
  return bytes;
}

void replace_file(const fs::path &path, std::string_view bytes, const Location &at) {
  std::error_code ignored;
  fs::file_status old = fs::status(path, ignored);
  // A pipe, a device or a stream such as /dev/stdout is to be written to, and not replaced.
  bool is_link = fs::is_symlink(path, ignored);
  bool is_stream =
      is_link && (path.native().starts_with("/dev/") || path.native().starts_with("/proc/"));
  if (is_stream || (fs::exists(old) ? !fs::is_regular_file(old) : is_link)) {
    if (!write_all(path, "abe", bytes)) fail_to("write", path, at, errno);
    return;
  }
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0) fail_to("write", path, at, errno);

  fs::path target = fs::exists(old) ? fs::canonical(path, ignored) : path;
  std::random_device random;
  fs::path unfinished = target.parent_path() / concat(unfinished_prefix, random(), '-', random());
  if (write_all(unfinished, "wbxe", bytes)) {
    if (fs::exists(old)) fs::permissions(unfinished, old.permissions(), ignored);
    if (std::rename(unfinished.c_str(), target.c_str()) == 0) return;
  }
  int cause = errno;
  fs::remove(unfinished, ignored);
  fail_to("write", path, at, cause);
}

} // namespace heddle::detail
