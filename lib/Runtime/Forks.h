// A forked child has none of its parent's other threads, and may find their locks held for good.
// The guard of a function's `static` is such a lock. So a static that a child may need, and that is
// used outside the guards below, is initialised while the library loads.
#pragma once

#include "Support/DeferThreadExit.h"
#include "Support/Safepoint.h"
#include "heddle/Support/Export.h"

#include <functional>
#include <mutex>

namespace heddle::detail {

/// How many forks lie between this process and the one that loaded Heddle.
HEDDLE_API int fork_depth();

/// A mutex that a forked child finds free. Its holder must not wait, or run the application's code.
std::mutex &fork_safe_mutex();

/// While a thread holds a guard, `fork` on any other thread waits. So a child never inherits a held
/// lock that is taken only under a guard. Any number of threads may hold one, and guards nest.
/// `pthread_cancel` is held back meanwhile.
///
/// This one is for brief work. Taking it never waits for a compile.
class HEDDLE_API ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ~ForkGuard();

private:
  DeferThreadExit deferred_;
};

/// A ForkGuard for work of any length. At each safepoint it lets a waiting `fork` go ahead.
class HEDDLE_API CompileGuard {
public:
  CompileGuard();
  CompileGuard(const CompileGuard &) = delete;
  ~CompileGuard();

  /// Runs the application's code without the guard, and with no safepoints.
  void lift_for(const std::function<void()> &) const;

private:
  DeferThreadExit deferred_;
  SafepointScope safepoints_;
};

/// For tests: true if this thread holds a guard of either kind.
bool holds_fork_guard();
/// For tests: how many times a `fork` has given way to a compile, and had to try again.
int postponed_forks();

} // namespace heddle::detail
