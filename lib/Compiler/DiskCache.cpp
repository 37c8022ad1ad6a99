#include "Compiler/DiskCache.h"

#include "Compiler/CacheKey.h"
#include "Runtime/Artifact/Format.h"
#include "Support/Fail.h"
#include "Support/Files.h"

#include <algorithm>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "\x89HCACHE\n", suffix = ".kernel";

/// The space that a file of this length takes on disk.
int64_t in_blocks(int64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

/// The folder may hold the user's files too.
bool is_ours(std::string_view name) {
  return name.starts_with(unfinished_prefix) ||
         (name.find_first_not_of("0123456789abcdef") == cache_key_length &&
          name.substr(cache_key_length) == suffix);
}

/// Removes the entries that were used least recently.
void shrink(const fs::path &folder, int64_t max_bytes) {
  struct Entry {
    std::pair<int64_t, int64_t> used;
    int64_t bytes;
    std::string name;
  };
  std::unique_ptr<DIR, int (*)(DIR *)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  std::vector<Entry> entries;
  while (const dirent *file = readdir(listing.get()))
    if (struct stat status{};
        is_ours(file->d_name) && fstatat(dirfd(listing.get()), file->d_name, &status, 0) == 0)
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         in_blocks(status.st_size),
                         file->d_name});
  std::ranges::sort(entries, std::greater(), &Entry::used);
  for (const Entry &entry : entries) {
    max_bytes -= entry.bytes;
    if (max_bytes < 0) unlinkat(dirfd(listing.get()), entry.name.c_str(), 0);
  }
}

} // namespace

std::optional<std::string> DiskCache::find(const std::string &key) const {
  fs::path path = folder / concat(key, suffix);
  if (std::error_code error; !fs::is_regular_file(path, error)) return std::nullopt;
  try {
    std::string bytes = read_private_file(path, max_bytes), own_key, value;
    Decoder in(bytes, magic, "the entry");
    in.get(own_key);
    in.get(value);
    if (own_key != key) return std::nullopt;
    utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
    return value;
  } catch (const Error &) {
    return std::nullopt;
  }
}

void DiskCache::keep(const std::string &key, std::string_view value) const {
  Encoder out;
  out.put(key);
  out.put(value);
  std::string bytes = out.sealed(magic);
  int64_t size = in_blocks(std::ssize(bytes)), kept = max_bytes / 4 * 3;
  if (size > kept) return;

  if (make_private_folder(folder)) return;
  fs::path path = folder / concat(key, suffix);
  if (std::error_code ignored; fs::is_directory(path, ignored)) fs::remove(path, ignored);
  try {
    // An entry that a power failure cuts short fails its checksum, so it need not be on disk yet.
    write_private_file(path, bytes);
  } catch (const Error &) {
    return;
  }
  // Listing the folder is slow, and processes share no count. So a write triggers eviction only
  // with probability size / (max_bytes / 64).
  if (std::hash<std::string>()(key) % uint64_t(max_bytes / 64) < uint64_t(size))
    shrink(folder, kept);
}

} // namespace heddle::detail
