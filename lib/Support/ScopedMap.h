#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace heddle {

/// A map whose changes are undone when the scope that made them ends.
template <class Key, class Mapped, class Hash = std::hash<Key>> class ScopedMap {
public:
  class Scope {
  public:
    explicit Scope(ScopedMap &map) : map_(map), mark_(map.undo_.size()) {}
    Scope(const Scope &) = delete;
    ~Scope() { map_.undo_to(mark_); }

  private:
    ScopedMap &map_;
    size_t mark_;
  };

  const Mapped *find(const Key &key) const {
    auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  void set(const Key &key, Mapped value) {
    auto [entry, is_new] = entries_.try_emplace(key, value);
    undo_.emplace_back(key, std::nullopt);
    if (!is_new) undo_.back().second = std::exchange(entry->second, std::move(value));
  }

private:
  void undo_to(size_t mark) {
    for (; undo_.size() > mark; undo_.pop_back()) {
      auto &[key, before] = undo_.back();
      if (before)
        entries_.at(key) = std::move(*before);
      else
        entries_.erase(key);
    }
  }

  std::unordered_map<Key, Mapped, Hash> entries_;
  std::vector<std::pair<Key, std::optional<Mapped>>> undo_;
};

} // namespace heddle
