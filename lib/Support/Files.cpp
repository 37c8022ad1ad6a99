#include "Support/Files.h"

#include "Support/DeferThreadExit.h"
#include "Support/Fail.h"

#include <cstdio>
#include <fcntl.h>
#include <random>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace heddle::detail {
namespace {

namespace fs = std::filesystem;

constexpr mode_t private_file_mode = 0600, private_folder_mode = 0700, usual_file_mode = 0666;

/// A thread that is cancelled in `close` would leak the descriptor, or unwind from a destructor.
int close_descriptor(int number) {
  DeferThreadExit deferred;
  return close(number);
}

/// An open file. A failure is an Error that says what could not be done to `shown`.
class File {
public:
  struct Purpose {
    const char *verb;
    fs::path shown;
    Location at = {};

    [[noreturn]] void refuse(std::string_view cause) const {
      fail(at, "cannot ", verb, ' ', quote(shown.native()), ": ", cause);
    }
    void check(bool succeeded) const {
      if (!succeeded) refuse(std::generic_category().message(errno));
    }
  };

  File(const Purpose &purpose, const fs::path &path, int flags, mode_t mode = 0)
      : purpose_(purpose), number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {
    purpose_.check(number_ >= 0);
  }
  File(const File &) = delete;
  ~File() {
    if (number_ >= 0) close_descriptor(number_);
  }

  int number() const { return number_; }

  /// Checks the descriptor and not the path, which another user could point at a different file.
  void check_private() const {
    struct stat own = status();
    if (!S_ISREG(own.st_mode) || own.st_uid != geteuid() || (own.st_mode & (S_IWGRP | S_IWOTH)))
      purpose_.refuse("it is not a file that only this user may write");
  }

  std::string read_all(int64_t max_bytes) const {
    auto check_length = [&](int64_t length) {
      if (length > max_bytes)
        fail(purpose_.at, quote(purpose_.shown.native()), " is longer than the limit of ",
             max_bytes, " bytes");
    };
    int64_t expected = status().st_size;
    check_length(expected);

    std::string bytes;
    bytes.reserve(expected);
    char piece[1 << 14];
    while (ssize_t length = TEMP_FAILURE_RETRY(read(number_, piece, sizeof piece))) {
      purpose_.check(length > 0);
      check_length(std::ssize(bytes) + length);
      bytes.append(piece, length);
    }
    return bytes;
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      ssize_t length = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
      purpose_.check(length > 0);
      bytes.remove_prefix(length);
    }
  }

  /// EINVAL means that the file system does not support fsync.
  void wait_for_disk() const {
    purpose_.check(TEMP_FAILURE_RETRY(fsync(number_)) == 0 || errno == EINVAL);
  }

  /// A network file system may report a failed write only now.
  void close() { purpose_.check(close_descriptor(std::exchange(number_, -1)) == 0); }

private:
  struct stat status() const {
    struct stat result{};
    purpose_.check(fstat(number_, &result) == 0);
    return result;
  }

  const Purpose &purpose_;
  int number_;
};

/// Has `fill` write a new file beside `target`, and then renames that to it.
template <class Fill>
void write_and_rename(const File::Purpose &purpose, const fs::path &target, mode_t mode,
                      const Fill &fill) {
  std::random_device random;
  fs::path unfinished = target.parent_path() / concat(unfinished_prefix, random(), '-', random());
  File file(purpose, unfinished, O_WRONLY | O_CREAT | O_EXCL, mode);
  try {
    fill(file);
    file.close();
    purpose.check(std::rename(unfinished.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(unfinished.c_str());
    throw;
  }
}

/// Follows symbolic links. Unlike `fs::canonical`, it accepts a link whose target does not exist.
fs::path end_of_links(fs::path path) {
  for (std::error_code error;;) {
    fs::path next = fs::read_symlink(path, error);
    if (error) return path;
    path = path.parent_path() / next;
  }
}

/// Syncs the folder, so that a rename in it survives a power failure. An error is ignored, since
/// the file is complete either way.
void wait_for_folder_of(const fs::path &file) {
  DeferThreadExit deferred;
  int folder = open((file.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

} // namespace

std::string read_file(const fs::path &path, int64_t max_bytes, const Location &at) {
  File::Purpose purpose{"read", path, at};
  return File(purpose, path, O_RDONLY).read_all(max_bytes);
}

void replace_file(const fs::path &path, std::string_view bytes, const Location &at) {
  File::Purpose purpose{"write", path, at};
  struct stat old{};
  bool exists = stat(path.c_str(), &old) == 0;
  purpose.check(exists || errno == ENOENT);

  // Only a regular file has a name to replace. Renaming over /dev/null would destroy the device.
  fs::path target = end_of_links(path);
  if (std::error_code ignored; exists && !fs::is_regular_file(target, ignored)) {
    File stream(purpose, path, O_WRONLY | O_APPEND);
    stream.write_all(bytes);
    return stream.close();
  }
  purpose.check(!exists || access(path.c_str(), W_OK) == 0);

  write_and_rename(purpose, target, exists ? private_file_mode : usual_file_mode,
                   [&](const File &file) {
                     if (exists) fchmod(file.number(), old.st_mode & ALLPERMS);
                     file.write_all(bytes);
                     file.wait_for_disk();
                   });
  wait_for_folder_of(target);
}

std::error_code make_private_folder(const fs::path &folder) {
  fs::path made;
  std::error_code error;
  for (const fs::path &part : folder) {
    made /= part;
    if (mkdir(made.c_str(), private_folder_mode) == 0) {
      chmod(made.c_str(), private_folder_mode); // The umask may have cleared the owner's bits.
    } else if (int cause = errno; !fs::is_directory(made, error)) {
      return {cause == EEXIST ? ENOTDIR : cause, std::generic_category()};
    }
  }
  return {};
}

void write_private_file(const fs::path &path, std::string_view bytes) {
  write_and_rename({"write", path}, path, private_file_mode, [&](const File &file) {
    fchmod(file.number(), private_file_mode);
    file.write_all(bytes);
  });
}

// These two pass O_NONBLOCK so that a named pipe at the path is refused, and does not block `open`.

std::string read_private_file(const fs::path &path, int64_t max_bytes) {
  File::Purpose purpose{"read", path};
  File file(purpose, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  file.check_private();
  return file.read_all(max_bytes);
}

void append_to_private_file(const fs::path &path, std::string_view bytes) {
  File::Purpose purpose{"write", path};
  File file(purpose, path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
            private_file_mode);
  file.check_private();
  fchmod(file.number(), private_file_mode);
  file.write_all(bytes);
}

} // namespace heddle::detail
