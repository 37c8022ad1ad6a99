// Context arrays: they carry each thread's live values from one region to the next, once
// LoopFission.h has cut a launch at its barriers.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>

namespace heddle::ir {

/// Which thread some code runs as.
struct ThreadIndex {
  std::array<Expr, 3> coordinates;
  Expr number;
};

/// Binds to a variable each value that a thread computes from loaded data and then stores or
/// shuffles. A later region then reads that one value from a context array, and does not recompute
/// it.
Launch bind_results(const Launch &);

/// Each variable or memory that outlives its region gets an array with a place for each thread. An
/// expression needs none: it is computed again.
class ContextArrays {
public:
  /// `body` is the launch's, split into regions.
  ContextArrays(const Launch &, const Block &body);

  /// The arrays for what this region declares. They must be allocated before it.
  std::vector<Allocate> arrays_of(const Block &region) const;
  /// True if the expression has no value outside a thread.
  bool belongs_to_thread(const Expr &) const;
  /// The region as one thread runs it. It loads its inputs from the context arrays, and stores its
  /// results to them.
  Block instantiate(const Block &region, const ThreadIndex &) const;

private:
  class Instance;
  const Allocate *array_of(const void *symbol) const;

  const Launch &launch_;
  /// The context array of each variable or memory, by the address of its node.
  std::unordered_map<const void *, Allocate> arrays_;
  /// For some regions, the condition under which a thread has anything to do there.
  std::unordered_map<const Block *, Expr> guards_;
};

} // namespace heddle::ir
