// Block reduction: combines the partial results that the threads of a block hold.
#pragma once

#include "Transforms/Writer.h"

namespace heddle::ir {

/// A block has at most 2^8 threads, all along x.
inline constexpr int max_thread_bits = 8;

/// A launch whose body is being written.
struct Threads {
  Expr thread;
  int warp_size;
  /// True if the body stands in a loop, so that its shared memory is used again.
  bool repeats = false;
  Block shared; ///< The allocations, for the top of the launch.
};

/// Gives each thread `value` combined over its group of 2^bits consecutive threads, in a fixed
/// order. All threads of the block must get here together.
Expr reduce_in_block(Writer &, Threads &, Op, const Expr &value, const Expr &bits);

/// A new cell for one thread's part of the reduction.
Memory make_part(Writer &, const Reduction &);

/// The block, with other memory in place of some.
Block with_memories(const Block &, const std::vector<std::pair<Memory, Memory>> &);

} // namespace heddle::ir
