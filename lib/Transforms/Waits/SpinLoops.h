// Loops that wait for another thread.
#pragma once

#include "IR/Nodes.h"

#include <optional>
#include <vector>

namespace heddle::ir {

/// True for a `while` loop that holds an atomic.
bool may_spin(const Stmt &);

/// A loop that can go round for ever unless another thread changes an element that it reads. That
/// sets a lock apart from a lock-free retry, which ends once the others leave the element alone.
struct SpinLoop {
  /// The atomics that decide when it ends. Each reads the same element in every round.
  std::vector<const Stmt *> polls;
  /// What else decides that: the variables and the loads that no round changes.
  Exprs givens;
};

/// Nothing if the loop is not one, or if it hands back before it ends what it has waited for.
std::optional<SpinLoop> find_spin_loop(const While &);

} // namespace heddle::ir
