// The loops inside a tile operation that lanes or threads may share.
#pragma once

#include "IR/Nodes.h"

#include <optional>

namespace heddle::ir {

/// A Parallel or Vectorize loop, of either kind of statement.
struct InnerLoop {
  Expr variable, begin, end;
  const Block *body;

  static std::optional<InnerLoop> of(const Stmt &);
  /// True if more of its accesses step along rows than across them.
  bool walks_memory() const;
};

/// The position in the body of a reduction that the threads of one iteration can share. It counts
/// from 0 to the same end in all iterations, and all that stands before it only reads.
std::optional<size_t> find_shared_reduction(const ForEach &);

} // namespace heddle::ir
