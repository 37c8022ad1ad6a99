// The accesses to a function's allocations, each with the loops and conditions around it.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Loops.h"
#include "Transforms/Clearing/NormalForms.h"

#include <climits>
#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

namespace heddle::ir {

/// A stretch of code that runs whole, once for each value of its counters, if its condition holds.
/// Only a failure of the call can cut it short: the code after a jump is a Region of its own.
struct Region {
  enum class Kind {
    Guarded,
    SerialLoop,
    ParallelLoop, ///< Its iterations run in any order. The blocks of a launch are one too.
    Threads,      ///< Of one block.
  };

  Kind kind = Kind::Guarded;
  Expr condition; ///< It may be absent.
  std::vector<Counter> counters;
  bool may_break = false;
  /// Of a loop in a launch: all threads that enter it run the same iterations.
  bool is_uniform = false;
  /// Of Threads: some barrier may be divergent, so that none can be trusted.
  bool has_broken_barriers = false;

  const Region *parent = nullptr;
  int depth = 0;
  /// Statements are numbered in the order of the text. These bound the positions within.
  int begin = 0, end = INT_MAX;
  std::vector<int> barriers; ///< The positions of those directly in it that all threads reach.

  /// What some of the Requires directly in it establish, each with its position.
  std::vector<std::pair<int, Expr>> requirements;

  bool contains(int position) const { return begin <= position && position < end; }
};

/// A statement that reads or writes one element.
struct ElementAccess {
  const Stmt *stmt;
  const Region *region;
  int position;
  Exprs indices;
};

struct AllocatedArray {
  const Stmt *stmt;
  const Region *region;
  Exprs extents;
  std::vector<ElementAccess> reads, writes; ///< By position.
};

/// A variable whose value is not an expression of others, such as the result of a load.
struct OpaqueValue {
  const Region *region;    ///< It has one value each time that this runs.
  bool is_uniform = false; ///< The threads of a block agree on it.
};

/// All expressions are in normal form, and use only arguments, counters and opaque values.
struct AccessTree {
  std::deque<Region> regions;
  std::vector<AllocatedArray> arrays;
  std::unordered_map<Expr, OpaqueValue> opaque_values;
};

/// True if the statement at `index` is an allocation. A cell that is stored to at once, as a Var
/// is, does not count.
bool may_start_unwritten(const Block &, size_t index);

/// Declares the counters in `ranges`. `is_lockstep` says that shared memory will be in lockstep.
AccessTree collect_access_tree(const Block &, bool is_lockstep, Ranges &, NormalForms &);

} // namespace heddle::ir
