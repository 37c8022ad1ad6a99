// A forked child has none of its parent's other threads, and may find their locks held for good.
// The guard of a function's `static` is such a lock. So a static that a child may need, and that is
// used outside a ForkGuard, is initialised while the library loads.
#pragma once

#include "heddle/Support/Export.h"

#include <mutex>

namespace heddle::detail {

/// How many forks lie between this process and the one that loaded Heddle.
int fork_depth();

/// A mutex that a forked child finds free. Its holder must not wait, or run the application's code.
std::mutex &fork_safe_mutex();

/// While a thread holds a guard, `fork` on any other thread waits. So a child never inherits a held
/// lock that is taken only under a guard. Any number of threads may hold one, and guards nest.
class HEDDLE_API ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ~ForkGuard();
};

} // namespace heddle::detail
