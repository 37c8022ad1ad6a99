// What a thread keeps from one region to the next. See Regions.h.
#pragma once

#include "IR/Nodes.h"

#include <unordered_map>

namespace heddle::ir {

/// Which thread some code runs as.
struct ThreadIndex {
  std::array<Expr, 3> coordinates;
  Expr number;
};

/// The same launch, with a variable for each value that a thread computes from what it has read and
/// hands to a statement. Later regions then fetch it, and do not repeat all the steps to it.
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
  /// The region as one thread runs it: it fetches what it needs, and puts away what it leaves.
  Block instantiate(const Block &region, const ThreadIndex &) const;

private:
  class Instance;
  const Allocate *array_of(const void *symbol) const;

  const Launch &launch_;
  /// By the node of the variable or memory.
  std::unordered_map<const void *, Allocate> arrays_;
};

} // namespace heddle::ir
