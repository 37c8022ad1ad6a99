// The first step of storage-sync: what a launch does to shared memory, where, and when. Tile
// operations order global memory too, so in a launch that has any, that is included.
#pragma once

#include "Transforms/Spmd/ThreadModel.h"

namespace heddle::ir {

struct SharedAccess {
  const Stmt *stmt;
  int memory; ///< Memories are numbered from 0.
  bool writes;
  /// Set for an atomic that gives the same result in any order with others of this op.
  std::optional<AtomicOp> commutes_with;
  std::vector<Affine> indices;
  int guard;   ///< The innermost, or -1.
  int stretch; ///< How many edges of tile operations come before it in the text.
  /// It needs no barrier against its stretch: it is in a tile operation, or to global memory.
  bool is_apart;
};

/// What holds for each thread that gets to an access.
struct Guard {
  Formula facts;
  int outer;
};

struct SharedAccesses {
  ThreadModel unknowns;
  std::vector<SharedAccess> list; ///< In the order of the text.
  std::vector<Guard> guards;
};

SharedAccesses collect_accesses(const Launch &, const Uniformity &, Ranges &);

} // namespace heddle::ir
