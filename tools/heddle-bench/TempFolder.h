#pragma once

#include <filesystem>
#include <string>

namespace heddle::bench {

/// A folder for the peers' sources and objects. The destructor removes it with all that it holds.
class TempFolder {
public:
  TempFolder();
  TempFolder(const TempFolder &) = delete;
  ~TempFolder();

  /// Writes a file and returns its path. No path is used twice, since dlopen would take a new
  /// library for the old one.
  std::string new_file(const std::string &extension, std::string_view text = "");

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
  int files_ = 0;
};

} // namespace heddle::bench
