// A forked child has none of its parent's other threads, and may find their locks held for good.
#pragma once

#include "heddle/Support/Export.h"

#include <mutex>

namespace heddle::detail {

/// Call it before starting a thread.
void watch_for_forks();

/// How many forks lie between this process and the one that began to watch.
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
