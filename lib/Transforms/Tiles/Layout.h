// Where the elements of a fragment, and the iterations of a tile operation, lie in a GPU's block.
#pragma once

#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// The layout of one dimension. A thread takes `run` neighbouring indices, and the next thread
/// takes the next run. When all threads have had a run, another round begins:
///
///     index = (round * threads() + place(thread)) * run + offset
///     slot  = round * run + offset
///
/// Any bits of a thread's number may make up its place. A tensor core needs that: its result has
/// rows of {1, 0b11100} and columns of {2, 0b00011}.
struct DimLayout {
  int64_t run = 1;
  int64_t thread_bits = 0;

  int64_t threads() const;
  /// The indices of one round.
  int64_t span() const { return threads() * run; }
  int64_t rounds(int64_t extent) const { return (extent + span() - 1) / span(); }
  int64_t slots(int64_t extent) const { return rounds(extent) * run; }

  Expr index(const Expr &thread, const Expr &round, const Expr &offset) const;

  bool operator==(const DimLayout &) const = default;
};

/// One for each dimension, with no thread bit in two. Threads that differ only in the other bits
/// hold copies.
using FragmentLayout = std::vector<DimLayout>;

/// The `bits` of `number`, packed into the low bits.
Expr gather_bits(const Expr &number, int64_t bits);

} // namespace heddle::ir
