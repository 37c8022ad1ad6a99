// The cache of compiled code, in memory and on disk. docs/artifacts.md gives its bounds.
#pragma once

#include <filesystem>
#include <functional>

namespace heddle::detail {

/// What `make` gave for this key, now or before. Of the threads that ask for one key at once, one
/// makes it. `folder` is CompileOptions::cache_dir. The caller holds a ForkGuard.
std::string cached(const std::string &key, std::filesystem::path folder,
                   const std::function<std::string()> &make);

} // namespace heddle::detail
