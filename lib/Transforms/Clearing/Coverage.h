// The conditions under which one store has written the element that a read wants.
#pragma once

#include "Transforms/Clearing/AccessTree.h"
#include "Transforms/Clearing/NormalForms.h"

#include <map>
#include <optional>
#include <vector>

namespace heddle::ir {

/// One store, or several that differ only by constants, which `offsets` then run through.
struct StoreGroup {
  ElementAccess store;
  std::vector<Counter> offsets;
};

/// Which executions of a store are known to come before a read.
struct Precedence {
  /// The store shares the read's iteration of this region and of all around it.
  const Region *shared;
  /// If set, a loop directly in `shared`. The store is in an earlier iteration of it than the read.
  const Region *carrier = nullptr;
  bool prefers_previous = false; ///< Only the iteration just before is tried.
  /// If set, the threads of a block, at or around `shared`. The store may be another thread's.
  const Region *threads = nullptr;
};

class Coverage {
public:
  Coverage(const AccessTree &tree, Ranges &ranges, NormalForms &forms)
      : tree_(tree), ranges_(ranges), forms_(forms) {}

  /// Booleans in the read's variables. If all are true, an execution of the store that the
  /// Precedence allows has written `element`. Nothing if they plainly never are.
  std::optional<Exprs> conditions(const StoreGroup &, const Precedence &, const Exprs &element);

private:
  class Execution;

  const AccessTree &tree_;
  Ranges &ranges_;
  NormalForms &forms_;
  /// What opaque values are in other iterations, by the value and the counters around it. So the
  /// two arms of a branch see one condition.
  std::map<std::vector<const void *>, Expr> copies_;
};

} // namespace heddle::ir
