// Running work in a child process, so that a crash or a hang is a failure like any other.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace heddle::fuzz {

/// Zeroed memory that children share with their parent. Its pages cost nothing until touched.
std::shared_ptr<void> map_shared(size_t bytes);

/// `T` must hold no pointers, and be valid as all zeros.
template <class T> std::shared_ptr<T> shared_with_children() {
  return std::static_pointer_cast<T>(map_shared(sizeof(T)));
}

/// A list that can lie in shared memory. What does not fit is cut off.
template <class T, size_t capacity> class FixedList {
public:
  void assign(std::span<const T> items) {
    size_ = std::min(items.size(), capacity);
    std::copy_n(items.begin(), size_, items_);
  }
  template <class List> List as() const { return List(items_, items_ + size_); }

private:
  size_t size_;
  T items_[capacity];
};

struct Failure {
  enum class Kind { Error, Crash, Hang };
  Kind kind;
  std::string stage;
  std::string message;
};

/// What the work in the child can say of itself.
class Child {
public:
  /// A failure from now on is blamed on this.
  void begin(std::string_view stage) { stage_.assign(stage); }
  /// From now, more processor time than this is a hang. So is far more time on the clock.
  static void allow_seconds(int);

private:
  friend std::optional<Failure> isolated(const std::function<void(Child &)> &);
  FixedList<char, 256> stage_;
  FixedList<char, 8192> message_;
};

/// Nothing if `work` returns.
std::optional<Failure> isolated(const std::function<void(Child &)> &work);

} // namespace heddle::fuzz
