// The cache of compiled code, in memory and on disk. docs/artifacts.md gives its bounds.
#pragma once

#include <filesystem>
#include <functional>

namespace heddle::detail {

/// The one that is named, or else that of HEDDLE_CACHE_DIR. It may be empty.
std::filesystem::path cache_folder(const std::filesystem::path &named);

/// What `make` gave for this key, now or before. Of the threads that ask for one key at once, one
/// makes it. An empty `folder` leaves the disk out. The caller holds a ForkGuard.
std::string cached(const std::string &key, const std::filesystem::path &folder,
                   const std::function<std::string()> &make);

} // namespace heddle::detail
