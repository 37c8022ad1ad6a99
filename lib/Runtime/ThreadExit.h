// How the runtime survives `pthread_cancel`.
//
// glibc ends a cancelled thread by a *forced unwind*, which aborts the process if it meets
// `noexcept` or a handler that does not rethrow. It cannot cross generated code either, which has
// no unwind tables. So the runtime defers cancellation wherever it could not unwind, and carries an
// unwind that starts in the application's function across the generated code by hand.
#pragma once

#include "Support/DeferThreadExit.h"

#include <cxxabi.h>
#include <utility>

namespace heddle::detail {

/// Suspends a forced unwind, and resumes it further up the same thread's stack.
///
/// `std::exception_ptr` cannot hold one. But the Itanium C++ ABI (section 2.2.2) lists the
/// exceptions that a thread has caught, and a handler whose exception has left that list ends
/// without destroying it.
class ThreadExit {
public:
  /// Gives false if the thread began to exit inside `action`. Other exceptions pass through.
  template <class Action> static bool suspend_in(const Action &action) {
    // The C++ runtime aborts if it catches a forced unwind inside another handler.
    struct Aside {
      void *&list = caught_exceptions();
      void *outer = std::exchange(list, nullptr);
      ~Aside() { list = outer; }
    } aside;
    try {
      action();
      return true;
    } catch (abi::__forced_unwind &) {
      suspended = std::exchange(aside.list, nullptr);
      return false;
    }
  }

  /// Goes on with the calling thread's exit, if one is suspended.
  static void resume() {
    if (!suspended) return;
    caught_exceptions() = std::exchange(suspended, nullptr);
    throw;
  }

  /// Runs work on a thread that is only borrowed for it. The thread is not cancelled meanwhile, and
  /// an exit that `action` suspends is never resumed.
  template <class Action> static void forbid_in(const Action &action) {
    DeferThreadExit deferred;
    void *own = suspended;
    action();
    suspended = own;
  }

private:
  static void *&caught_exceptions() { return *reinterpret_cast<void **>(abi::__cxa_get_globals()); }

  static inline thread_local void *suspended = nullptr;
};

} // namespace heddle::detail
