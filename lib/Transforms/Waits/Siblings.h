// Threads or iterations that may run in lockstep.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Loops.h"

#include <optional>
#include <vector>

namespace heddle::ir {

/// A loop in which one sibling may wait for a write that another makes only after the loop. In
/// lockstep the other never gets there, since it stays at the loop's end until all have left.
struct Deadlock {
  const Stmt *loop;
  const Stmt *write;
  Memory memory;
};

/// The siblings run the body of `group`, a loop or a launch, and differ in some of `counters`.
std::optional<Deadlock> find_deadlock(Ranges &, const Stmt &group,
                                      const std::vector<Counter> &counters);

} // namespace heddle::ir
