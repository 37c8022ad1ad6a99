#include "ArrayFile.h"

#include "Npy.h"

#include "Support/Fail.h"
#include "Support/Files.h"
#include "Support/Limits.h"

#include <cerrno>
#include <unistd.h>

namespace heddle::run {
namespace {

bool is_raw(std::string_view path) { return path.ends_with(".bin"); }

} // namespace

bool is_array_path(std::string_view path) { return is_raw(path) || path.ends_with(".npy"); }

ArrayFile read_array(const std::string &path, DType raw_type) {
  std::string bytes = detail::read_file(path, max_size);
  if (!is_raw(path)) return {path, decode_npy(std::move(bytes), path)};
  // Read as raw, the header of a .npy file would be taken for elements.
  if (bytes.starts_with(npy_magic))
    fail({}, quote(path), " is in the .npy format, so its name must end in .npy");
  return {path, {raw_type, {}, std::move(bytes)}, true};
}

void check_writable(const std::string &path) {
  namespace fs = std::filesystem;
  auto refuse = [&](int cause) {
    fail({}, "cannot write ", quote(path), ": ", std::generic_category().message(cause));
  };
  std::error_code error;
  fs::file_status old = fs::status(path, error);
  if (fs::is_directory(old)) refuse(EISDIR);
  if (fs::is_other(old)) return;
  fs::path target = fs::exists(old) ? fs::canonical(path, error) : fs::path(path);
  if (access((target.parent_path() / ".").c_str(), W_OK) != 0) refuse(errno);
}

void write_array(const std::string &path, const HostArray &array) {
  if (is_raw(path))
    detail::replace_file(path, array.data);
  else
    detail::replace_file(path, encode_npy(array));
}

} // namespace heddle::run
