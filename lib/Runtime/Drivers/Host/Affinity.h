#pragma once

#include <algorithm>
#include <sched.h>
#include <thread>
#include <unistd.h>

namespace heddle::detail {

/// The CPUs that a thread may run on.
class Affinity {
public:
  /// That of the main thread. Any other may have been pinned for a purpose of its own.
  static Affinity of_process() {
    Affinity affinity;
    affinity.is_known_ = sched_getaffinity(getpid(), sizeof sets_, affinity.sets_) == 0;
    return affinity;
  }

  int count() const {
    return std::max(
        is_known_ ? CPU_COUNT_S(sizeof sets_, sets_) : int(std::thread::hardware_concurrency()), 1);
  }

  /// A thread that may not change its mask keeps the one that it has.
  void apply_to_this_thread() const {
    if (is_known_) sched_setaffinity(0, sizeof sets_, sets_);
  }

private:
  /// Linux can be built for 8,192 CPUs, and refuses a mask that is shorter than its own.
  cpu_set_t sets_[8192 / CPU_SETSIZE];
  bool is_known_ = false;
};

} // namespace heddle::detail
