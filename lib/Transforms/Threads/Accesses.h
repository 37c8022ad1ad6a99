// The first step of storage-sync: what a launch does to shared memory, where, and when.
#pragma once

#include "Transforms/Threads/Unknowns.h"

namespace heddle::ir {

struct Access {
  const Stmt *stmt;
  int memory; ///< Shared memories are numbered from 0.
  bool writes;
  /// Set for an atomic that gives the same result in any order with others of this op.
  std::optional<AtomicOp> commutes_with;
  std::vector<Affine> indices;
  int guard; ///< The innermost, or -1.
};

/// What holds for each thread that gets to an access.
struct Guard {
  Formula facts;
  int outer;
};

struct Accesses {
  Unknowns unknowns;
  std::vector<Access> list; ///< In the order of the text.
  std::vector<Guard> guards;
};

Accesses collect_accesses(const Launch &, const Uniformity &, Ranges &);

} // namespace heddle::ir
