#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace heddle::interpreter {

/// An endless array of `T()` that takes memory only near the elements that were asked for.
template <class T> class SparseArray {
public:
  T &operator[](uint64_t index) {
    turn_to(index / page_size);
    if (!page_) page_ = &pages_[page_number_];
    return (*page_)[index % page_size];
  }

  /// Reads without taking memory.
  T peek(uint64_t index) {
    if (pages_.empty()) return T();
    turn_to(index / page_size);
    return page_ ? (*page_)[index % page_size] : T();
  }

private:
  static constexpr uint64_t page_size = 64;
  using Page = std::array<T, page_size>;

  void turn_to(uint64_t number) {
    if (number == page_number_) return;
    auto found = pages_.find(number);
    page_ = found == pages_.end() ? nullptr : &found->second;
    page_number_ = number;
  }

  std::unordered_map<uint64_t, Page> pages_;
  uint64_t page_number_ = 0;
  Page *page_ = nullptr;
};

} // namespace heddle::interpreter
