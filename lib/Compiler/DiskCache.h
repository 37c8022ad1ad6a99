#pragma once

#include <filesystem>
#include <optional>

namespace heddle::detail {

/// A folder with a file for each key, which processes may share with no lock. Any fault in it is
/// treated as a miss. Entries hold code, so one that another user owns or may write is a miss too.
struct DiskCache {
  std::filesystem::path folder;
  int64_t max_bytes;

  std::optional<std::string> find(const std::string &key) const;
  void keep(const std::string &key, std::string_view value) const;
};

} // namespace heddle::detail
