#include "Runtime/Drivers/OpenCl/FinishAtExit.h"

#include "Runtime/Forks.h"
#include "Runtime/Work.h"

#include <unistd.h>

namespace heddle::detail::cl {
namespace {

/// Guarded by `fork_safe_mutex`, and never destroyed.
std::vector<const Gpu *> &used_devices = *new std::vector<const Gpu *>;

/// `exit` destroys its caller's thread-local objects first. An `atexit` handler would come after
/// the statics that the driver makes later.
struct MainThreadExit {
  ~MainThreadExit() {
    if (gettid() != getpid()) return;
    // A device that has failed, or that is the parent's, has nothing to wait for.
    for (size_t i = 0; const Gpu *device = used_device(i); ++i)
      attempt([&] { device->finish_queues(); });
  }

  static const Gpu *used_device(size_t index) {
    std::lock_guard lock(fork_safe_mutex());
    return index < used_devices.size() ? used_devices[index] : nullptr;
  }
};

void watch_this_thread() { static thread_local MainThreadExit watcher; }

/// Usually the main thread loads the library, whichever threads use it.
[[maybe_unused]] const bool is_loading_thread_watched = (watch_this_thread(), true);

} // namespace

void finish_at_exit(const Gpu &device) {
  watch_this_thread();
  std::lock_guard lock(fork_safe_mutex());
  used_devices.push_back(&device);
}

} // namespace heddle::detail::cl
