#include "Compiler/Cache.h"

#include "Compiler/DiskCache.h"
#include "Support/Fail.h"

#include <charconv>
#include <condition_variable>
#include <list>
#include <map>
#include <set>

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

/// An LRU cache. If several threads ask for one key at once, one makes it and the others wait.
class MemoryCache {
public:
  std::string get(const std::string &key, int64_t max_bytes,
                  const std::function<std::string()> &make) {
    std::unique_lock lock(mutex_);
    made_.wait(lock, [&] { return !in_the_making_.contains(key); });
    shrink_to(max_bytes);
    if (auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->value;
    }

    Claim claim(*this, key, lock);
    std::list<Entry> fresh = {{key, make()}};
    std::string value = fresh.front().value;
    lock.lock();
    if (std::ssize(value) > max_bytes) return value;
    index_.emplace(fresh.front().key, fresh.begin());
    entries_.splice(entries_.begin(), fresh);
    bytes_ += std::ssize(value);
    shrink_to(max_bytes);
    return value;
  }

private:
  struct Entry {
    std::string key, value;
  };

  /// Marks a key as being made, so that other threads wait for it, and releases the lock meanwhile.
  class Claim {
  public:
    Claim(MemoryCache &cache, const std::string &key, std::unique_lock<std::mutex> &lock)
        : cache_(cache), lock_(lock), key_(cache.in_the_making_.insert(key).first) {
      lock.unlock();
    }
    Claim(const Claim &) = delete;
    ~Claim() {
      if (!lock_) lock_.lock();
      cache_.in_the_making_.erase(key_);
      cache_.made_.notify_all();
    }

  private:
    MemoryCache &cache_;
    std::unique_lock<std::mutex> &lock_;
    std::set<std::string_view>::iterator key_;
  };

  void shrink_to(int64_t max_bytes) {
    for (; bytes_ > max_bytes || entries_.size() > max_entries_in_memory; entries_.pop_back()) {
      bytes_ -= std::ssize(entries_.back().value);
      index_.erase(entries_.back().key);
    }
  }

  std::mutex mutex_;
  std::condition_variable made_;
  std::set<std::string_view> in_the_making_;
  std::list<Entry> entries_; ///< The latest first.
  std::map<std::string_view, std::list<Entry>::iterator> index_;
  int64_t bytes_ = 0;
};

} // namespace

std::filesystem::path cache_folder(const std::filesystem::path &named) {
  return named.empty() ? environment("HEDDLE_CACHE_DIR") : named;
}

std::string cached(const std::string &key, const std::filesystem::path &folder,
                   const std::function<std::string()> &make) {
  // Never destroyed: another thread may be compiling while the process exits.
  static MemoryCache &memory = *new MemoryCache;
  DiskCache disk{folder, bound_from("HEDDLE_CACHE_BYTES", default_disk_bytes)};
  // The folder is part of the key, so that a hit in memory cannot leave a new folder without the
  // entry.
  return memory.get(key + folder.native(),
                    bound_from("HEDDLE_MEMORY_CACHE_BYTES", default_memory_bytes), [&] {
                      if (folder.empty()) return make();
                      if (std::optional<std::string> found = disk.find(key))
                        return std::move(*found);
                      std::string value = make();
                      disk.keep(key, value);
                      return value;
                    });
}

} // namespace heddle::detail
