// What a piece of code does to the memory around it.
#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// Whole arrays, with no regard to indices. What the code allocates for itself is left out.
struct Effects {
  std::unordered_set<Memory> reads, writes;

  static Effects of(const Block &);
  void add(const Effects &);
  /// True if one of the two writes what the other touches. It takes time in the size of `later`.
  bool conflict_with(const Effects &later) const;
};

} // namespace heddle::ir
