// The loops around a vector loop, and the work that it moves out of them.
#pragma once

#include "Transforms/Cpu/Vectorize/StageWriter.h"

#include <deque>
#include <unordered_set>

namespace heddle::ir {

/// Follows a walk of the tree. The questions are about the loop that was entered last.
class OpenLoops {
public:
  void declare(const Allocate &);
  void enter(const Stmt &loop) { levels_.push_back({loop}); }
  /// Takes the code that stands for the loop, and adds what has been moved out of it.
  Block leave(Block code);
  size_t depth() const { return levels_.size(); }

  /// Where the accumulators start and end, if they can last through some outer loops.
  std::optional<KeptLanes> keep_lanes();
  /// True if the next outer loop is small, holds no other loop, and does not change `count`.
  bool settles(const Expr &count) const;
  /// For such a count, copies the outer loop. The copy runs this loop as scalar code, and is taken
  /// if `count` is at most `most`.
  void copy_for_short(const Expr &count, int64_t most);

private:
  struct Level {
    Stmt loop;
    Block before = {}, after = {};
    /// If there is such a test, `if_short` replaces the loop where the test fails.
    Expr is_long = {};
    Block if_short = {};
  };

  std::deque<Level> levels_; ///< Outermost first.
  std::unordered_set<Memory> cells_;
};

} // namespace heddle::ir
