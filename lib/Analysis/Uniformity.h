// What differs between lanes that run in lockstep: a loop's iterations, or a block's threads.
#pragma once

#include "IR/Nodes.h"

#include <unordered_set>

namespace heddle::ir {

/// True if `e` is a scalar or a broadcast, so that its form alone shows that all lanes agree.
inline bool is_uniform(const Expr &e) { return !e.type().is_vector() || e.is(Op::Broadcast); }

/// What is not varying is uniform: the same in all lanes that are active where it is used. So a
/// cell that only active lanes can see, such as a counter declared in a branch, may stay uniform.
class Uniformity {
public:
  /// Statements are identified by their addresses, so ask only about those of `loop` itself.
  explicit Uniformity(const For &loop);
  /// Each memory in `also_varying` that is private to a thread counts as varying, whatever it
  /// holds.
  explicit Uniformity(const Launch &, const std::vector<Memory> &also_varying = {});

  bool varies(const Expr &e) const { return varying_.contains(e.get()); }
  /// True for memory that each lane needs a copy of: allocated in the loop, or a reduction's cell.
  bool varies(const Memory &memory) const { return varying_.contains(memory.get()); }
  /// True for an If whose lanes may take different arms, and a loop that they may leave at
  /// different times.
  bool diverges(const Stmt &stmt) const { return varying_.contains(&stmt); }
  /// True for a loop body in which some lanes may jump while others go on.
  bool has_divergent_jump(const Block &body) const { return varying_.contains(&body); }

private:
  std::unordered_set<const void *> varying_;
};

} // namespace heddle::ir
