// Where host code tests whether its call has been asked to stop.
#pragma once

#include "Analysis/Ranges.h"

#include <unordered_map>
#include <unordered_set>

namespace heddle::ir {

/// Places polls so that the work between two of them is bounded on every path, and as large as that
/// bound allows. A loop whose whole cost is provably small has none.
///
/// The plan knows statements by their nodes, so the block must outlive it.
class PollPlan {
public:
  /// The most work that a loop does between polls, in the rough cycles of Analysis/Cost.h. It is
  /// about 3 ms if every access misses the cache.
  static constexpr int64_t budget = 1 << 17;

  /// No polls at all.
  PollPlan() = default;
  PollPlan(const Block &, Ranges &);

  /// How many iterations the loop may run between two polls. 0 if it needs none.
  int64_t period(const For &) const;
  bool polls_in(const While &loop) const { return !short_.contains(&loop); }
  /// True where the statements so far have together done too much since the last poll.
  bool polls_before(const Stmt &) const;
  /// True if the loops over the task's range have no polls, so the range must be a few grains at
  /// most.
  bool needs_short_ranges(const Task &task) const { return sliced_.contains(&task); }

private:
  class Planner;

  std::unordered_map<const For *, int64_t> periods_;
  std::unordered_set<const Block *> preceded_; ///< Statements, by their first blocks.
  std::unordered_set<const While *> short_;
  std::unordered_set<const Task *> sliced_;
};

} // namespace heddle::ir
