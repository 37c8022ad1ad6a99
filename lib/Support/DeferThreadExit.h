// `pthread_cancel` ends a thread by unwinding its stack from a cancellation point, such as `close`
// or `pthread_join`. That ends the process if it starts in a destructor, and it skips the clean-ups
// of LLVM's frames.
#pragma once

#include <pthread.h>

namespace heddle::detail {

/// While this lives, `pthread_cancel` of the calling thread waits for a later cancellation point.
class DeferThreadExit {
public:
  DeferThreadExit() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &outer_); }
  DeferThreadExit(const DeferThreadExit &) = delete;
  ~DeferThreadExit() { pthread_setcancelstate(outer_, nullptr); }

  /// Runs `action` in the state that the thread had before. It must be the same thread.
  template <class Action> void lift_for(const Action &action) const {
    pthread_setcancelstate(outer_, nullptr);
    action();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }

private:
  int outer_ = PTHREAD_CANCEL_ENABLE;
};

} // namespace heddle::detail
