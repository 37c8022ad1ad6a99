// The cache of compiled code, in memory and on disk. docs/artifacts.md gives its bounds.
#pragma once

#include "Runtime/Abi/NativeCode.h"

#include <filesystem>
#include <functional>

namespace heddle::detail {

/// The folder `named`, or if that is empty the one in HEDDLE_CACHE_DIR. Empty if there is neither.
std::filesystem::path cache_folder(const std::filesystem::path &named);

/// The value that is cached for `key`; on a miss, `make` computes it. With an empty `folder`, only
/// the cache in memory is used. If another thread is computing it, the caller waits at a safepoint,
/// and so must hold no guard against forks.
std::string cached(const std::string &key, const std::filesystem::path &folder,
                   const std::function<std::string()> &make);

/// A driver's entries in a folder of the cache.
class DriverFolder final : public DriverCache {
public:
  explicit DriverFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> find(const std::string &key) const override;
  void keep(const std::string &key, std::string_view value) const override;

private:
  std::filesystem::path folder_;
};

} // namespace heddle::detail
