#pragma once

#include <random>

namespace heddle {

/// Gives the same numbers for a seed with any standard library.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  /// Both ends are included.
  int64_t from(int64_t low, int64_t high) {
    return low + int64_t(engine_() % uint64_t(high - low + 1));
  }
  template <class T> T of(std::initializer_list<T> items) {
    return items.begin()[from(0, std::ssize(items) - 1)];
  }

private:
  std::mt19937_64 engine_;
};

} // namespace heddle
