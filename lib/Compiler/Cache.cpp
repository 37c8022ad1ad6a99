#include "Compiler/Cache.h"

#include "Backends/Digest.h"
#include "Compiler/DiskCache.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <charconv>
#include <chrono>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace heddle::detail {
namespace {

constexpr int64_t default_memory_bytes = 32 << 20, default_disk_bytes = 256 << 20;
constexpr size_t max_entries_in_memory = 1024;

std::string_view environment(const char *variable) {
  const char *text = std::getenv(variable);
  return text ? text : "";
}

int64_t bound_from(const char *variable, int64_t bytes) {
  std::string_view text = environment(variable);
  auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  if (!text.empty() && (error != std::errc() || rest != text.data() + text.size() || bytes < 0))
    fail({}, variable, " must be a number of bytes, not ", quote(text));
  return bytes;
}

/// An LRU cache. If several threads ask for one key at once, one makes it and the others wait. If
/// that thread fails or is stopped, one of the others starts again.
class MemoryCache {
public:
  using Bytes = std::shared_ptr<const std::string>;

  Bytes get(const std::string &key, int64_t max_bytes, const std::function<std::string()> &make) {
    std::optional<Claim> claim;
    while (!claim) {
      std::shared_future<Bytes> pending;
      {
        Lock lock{mutex_};
        shrink_to(max_bytes);
        if (auto found = index_.find(key); found != index_.end()) {
          entries_.splice(entries_.begin(), entries_, found->second);
          return found->second->value;
        }
        // A forked child does not have the threads that made its parent's claims.
        if (auto other = claims_.find(key);
            other != claims_.end() && other->second.fork_depth == fork_depth())
          pending = other->second.value;
        else
          claim.emplace(*this, key);
      }
      if (pending.valid() && wait_for(pending)) return pending.get();
    }
    claim->value = std::make_shared<const std::string>(make());
    if (std::ssize(*claim->value) <= max_bytes) insert(key, claim->value, max_bytes);
    return claim->value;
  }

private:
  struct Entry {
    std::string key;
    Bytes value;
  };
  struct Pending {
    int fork_depth;
    std::shared_future<Bytes> value; ///< Null if the maker gave up.
  };
  struct Lock {
    std::mutex &mutex;
    ForkGuard guard = {};
    std::lock_guard<std::mutex> held{mutex};
  };

  /// Marks a key as being made, and in the end hands `value` to the threads that wait for it.
  class Claim {
  public:
    /// The caller holds the lock.
    Claim(MemoryCache &cache, const std::string &key) : cache_(cache), key_(key) {
      cache.claims_.insert_or_assign(key, Pending{fork_depth(), promise_.get_future()});
    }
    Claim(const Claim &) = delete;
    ~Claim() {
      Lock lock{cache_.mutex_};
      cache_.claims_.erase(key_);
      promise_.set_value(std::move(value));
    }

    Bytes value;

  private:
    MemoryCache &cache_;
    const std::string &key_;
    std::promise<Bytes> promise_;
  };

  /// It polls for a stop. A callback on the token would lie on this thread's stack, which a forked
  /// child may reuse while it still has the token.
  static const Bytes &wait_for(const std::shared_future<Bytes> &pending) {
    if (SafepointScope::current().stop.stop_possible())
      while (pending.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
        safepoint();
    return pending.get();
  }

  void insert(const std::string &key, const Bytes &value, int64_t max_bytes) {
    std::list<Entry> fresh = {{key, value}};
    Lock lock{mutex_};
    index_.emplace(fresh.front().key, fresh.begin());
    entries_.splice(entries_.begin(), fresh);
    bytes_ += std::ssize(*value);
    shrink_to(max_bytes);
  }

  void shrink_to(int64_t max_bytes) {
    for (; bytes_ > max_bytes || entries_.size() > max_entries_in_memory; entries_.pop_back()) {
      bytes_ -= std::ssize(*entries_.back().value);
      index_.erase(entries_.back().key);
    }
  }

  std::mutex mutex_;
  std::map<std::string, Pending> claims_;
  std::list<Entry> entries_; ///< The latest first.
  std::map<std::string_view, std::list<Entry>::iterator> index_;
  int64_t bytes_ = 0;
};

MemoryCache &memory_cache() {
  ForkGuard guard;
  // Never destroyed: another thread may be compiling while the process exits.
  static MemoryCache &cache = *new MemoryCache;
  return cache;
}

DiskCache disk_cache(const std::filesystem::path &folder) {
  return {folder, bound_from("HEDDLE_CACHE_BYTES", default_disk_bytes)};
}

} // namespace

std::filesystem::path cache_folder(const std::filesystem::path &named) {
  return named.empty() ? environment("HEDDLE_CACHE_DIR") : named;
}

std::string cached(const std::string &key, const std::filesystem::path &folder,
                   const std::function<std::string()> &make) {
  DiskCache disk = disk_cache(folder);
  auto find_or_make = [&] {
    if (folder.empty()) return make();
    if (std::optional<std::string> found = disk.find(key)) return std::move(*found);
    std::string value = make();
    disk.keep(key, value);
    return value;
  };
  // The folder is part of the key, so that a hit in memory cannot leave a new folder without the
  // entry.
  return *memory_cache().get(key + folder.native(),
                             bound_from("HEDDLE_MEMORY_CACHE_BYTES", default_memory_bytes),
                             find_or_make);
}

std::optional<std::string> DriverFolder::find(const std::string &key) const {
  return disk_cache(folder_).find(codegen::digest(key));
}

void DriverFolder::keep(const std::string &key, std::string_view value) const {
  disk_cache(folder_).keep(codegen::digest(key), value);
}

} // namespace heddle::detail
