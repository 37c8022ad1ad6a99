// A forked child has none of its parent's other threads, and may find their locks held for good.
#pragma once

#include <mutex>

namespace heddle::detail {

/// Call it before starting a thread.
void watch_for_forks();

/// How many forks lie between this process and the one that began to watch.
int fork_depth();

/// No thread forks while this is held.
std::unique_lock<std::mutex> hold_off_forks();

} // namespace heddle::detail
