#pragma once

#include <filesystem>
#include <string>

namespace heddle::bench {

/// A temporary folder in which the peers' code is made.
class Workshop {
public:
  Workshop();
  Workshop(const Workshop &) = delete;
  ~Workshop();

  /// Each has a name of its own, since dlopen knows a library by its path.
  std::string new_file(const std::string &extension, std::string_view text = "");

  const std::filesystem::path &folder() const { return folder_; }

private:
  std::filesystem::path folder_;
  int files_ = 0;
};

std::string read_file(const std::string &path);

} // namespace heddle::bench
