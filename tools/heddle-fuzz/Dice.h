// The generator's randomness, in a form that can be shrunk.
//
// Dice form an endless tree: `dice["step"]` is a hash of `dice` and the label. So a choice depends
// on no other, and one part of a kernel can be edited while the rest stays as it was. Dice of 0
// make the first and simplest choice, and so do all below them.
#pragma once

#include "heddle/Support/DType.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace heddle::fuzz {

/// From Statement on, each can stand for those before it.
enum class Sort : uint8_t { None, Block, Statement, Expression, Arithmetic };

/// A piece of a kernel, which its dice can make again elsewhere.
struct Part {
  Sort sort = Sort::None;
  int size = 0;
  DType type = {}; ///< Of an expression.

  /// In the place of a statement, an expression's value is stored.
  bool can_replace(const Part &other) const {
    return sort == other.sort || (other.sort >= Sort::Statement && sort > other.sort);
  }
};

/// Dice that the generator asked for.
struct Roll {
  uint64_t place; ///< Names them in the tree, whatever they were edited to.
  uint64_t value;
  int parent; ///< An index into Script::rolls, or -1.
  Part part;
};

/// All that decides a case.
struct Script {
  uint64_t seed = 0;
  std::unordered_map<uint64_t, Roll> edits; ///< What stands at a place, instead of its hash.
  std::vector<Roll> rolls;                  ///< Filled in by generating, parents first.
};

constexpr uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = a + (b + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

class Dice {
public:
  explicit Dice(Script &script) : script_(&script), value_(mix(script.seed, 0)) {}

  Dice operator[](uint64_t number) const;
  Dice operator[](std::string_view label) const;
  /// The same dice, but those below them are not recorded. For bulk data.
  Dice unrecorded() const { return {nullptr, value_, -1}; }

  /// Says what these dice are about to make. If an edit has moved them here, gives what they made
  /// before instead.
  Part make(const Part &) const;

  uint64_t bits() const { return value_; }
  int64_t below(int64_t limit) const { return int64_t(value_ % uint64_t(limit)); }
  int64_t between(int64_t low, int64_t high) const { return low + below(high - low + 1); }
  bool one_in(int64_t n) const { return value_ != 0 && below(n) == 1 % n; }

  template <class T> T pick(std::initializer_list<T> list) const {
    return list.begin()[below(std::ssize(list))];
  }
  template <class List> auto pick(const List &list) const { return list[below(std::ssize(list))]; }

  /// One of the things that `fits`, or null. It goes by their keys and not by their order, so that
  /// removing another does not change the choice.
  template <class List, class Fits> auto find(const List &things, Fits fits) const {
    const typename List::value_type *best = nullptr;
    for (const auto &thing : things)
      if (fits(thing) && (!best || mix(value_, thing.key) > mix(value_, best->key))) best = &thing;
    return best;
  }

  template <class List> void shuffle(List &list) const {
    for (int64_t i = 0, n = std::ssize(list); i + 1 < n; ++i)
      std::swap(list[i], list[i + (*this)[i].below(n - i)]);
  }

private:
  Dice(Script *script, uint64_t value, int roll) : script_(script), value_(value), roll_(roll) {}

  Script *script_;
  uint64_t value_;
  int roll_ = -1;
};

} // namespace heddle::fuzz
