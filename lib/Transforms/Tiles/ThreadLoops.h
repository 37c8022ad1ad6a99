// The loops in which one thread of a GPU's block runs its share of a tile operation: over its
// rounds, and in each over its runs.
#pragma once

#include "Transforms/Tiles/Planner.h"
#include "Transforms/Writer.h"

#include <span>
#include <unordered_set>

namespace heddle::ir {

/// What the tile operations of one launch have in common.
struct TileBlock {
  const Launch &launch;
  int warp_size;
  LaunchLayouts layouts;
  /// The Local that holds a thread's slots of each fragment.
  std::unordered_map<Memory, Memory> registers;
  Block scratch; ///< Allocations of shared memory, for the top of the launch.
};

class ThreadLoops {
public:
  using Dimension = TilePlan::Dimension;
  using Dimensions = std::span<const Dimension>;
  using Guarded = std::function<void(const Expr &guard)>;

  ThreadLoops(Writer &, const ForEach &, const TileBlock &);

  /// True in the threads that run iterations.
  Expr takes_part() const;
  /// True in the first of the threads that agree in those bits.
  Expr is_first(int64_t bits) const { return eq(block_.launch.thread & ~bits, 0); }
  /// True for what the operation's body allocates.
  bool is_own(const Memory &memory) const { return own_.contains(memory); }

  /// Runs `body` for the thread's indices. Threads that agree in `bits` hold copies. `sums` are the
  /// float sums that the body adds to.
  void emit_loops(Dimensions, const Block &body, int64_t bits,
                  const std::vector<Reduction> &sums = {});
  /// All threads go through each iteration of the outer dimensions. The guard tells the active
  /// ones.
  void for_iterations(const Expr &takes_part, const Guarded &);
  /// Inside `for_iterations`, the number of the current iteration among the thread's own.
  Expr own_slot() const;

  /// Puts the current iteration's registers in place of fragments. Of the threads that agree in
  /// `bits`, only the first stores to other memory.
  Block in_registers(const Block &code, int64_t bits) const;
  /// The same, but every thread stores.
  Block in_registers(const Block &code) const;

  const TilePlan &plan;
  const Dimensions outer; ///< The ForEach's own.
  int64_t outer_bits = 0; ///< The bits of a thread's number that are dealt out to those.
  int64_t inner_bits = 0; ///< The bits that are dealt out to the shared reduction.

private:
  Expr first_index(const Dimension &) const;
  void for_rounds(Dimensions, const Expr &guard, const Guarded &,
                  const std::vector<Reduction> &sums = {});
  void for_runs(Dimensions, const Expr &guard, const Guarded &);

  Writer &out_;
  const TileBlock &block_;
  std::unordered_set<Memory> own_;
  std::unordered_map<Expr, Expr> rounds_, slots_; ///< By a dimension's variable.
};

} // namespace heddle::ir
