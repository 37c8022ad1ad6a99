// A fork stops the world in two steps: it closes the gate of the compiles and waits for each to
// reach a safepoint, and then does the same for the brief guards. If either step takes long, it
// opens both gates and tries again later. So a compile that is far from a safepoint holds up the
// fork, but no other thread.
#include "Runtime/Forks.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <pthread.h>
#include <thread>

namespace heddle::detail {
namespace {

using ForkClock = std::chrono::steady_clock;

/// Counts the threads that are inside. While it is closed, no more can enter.
class Gate {
public:
  void enter() {
    if (try_to_enter()) return;
    ++queued_;
    while (!try_to_enter())
      if (uint32_t state = state_; state & closed) state_.wait(state);
    --queued_;
  }
  void leave() { --state_; }
  bool is_closed() const { return state_.load(std::memory_order_relaxed) & closed; }

  /// Gives false if any thread but the caller is still inside at the deadline.
  bool close_and_drain(bool is_caller_inside, ForkClock::time_point deadline) {
    // Those that the last fork kept out go first, or a steady flow of forks would starve them.
    if (!wait_until(deadline, [&] { return queued_ == 0; })) return false;
    state_ |= closed;
    return wait_until(deadline, [&] { return state_ == closed + is_caller_inside; });
  }

  void open() {
    state_ &= ~closed;
    state_.notify_all();
  }
  void forget_queued() { queued_ = 0; }

private:
  static constexpr uint32_t closed = 1U << 31;

  bool try_to_enter() {
    for (uint32_t state = state_; !(state & closed);)
      if (state_.compare_exchange_weak(state, state + 1)) return true;
    return false;
  }

  /// It polls, since a condition variable that had waiters at a fork is unusable in the child.
  template <class Test> static bool wait_until(ForkClock::time_point deadline, const Test &test) {
    for (; !test(); std::this_thread::sleep_for(std::chrono::microseconds(100)))
      if (ForkClock::now() > deadline) return false;
    return true;
  }

  std::atomic<uint32_t> state_ = 0; ///< The count, and the bit `closed`.
  std::atomic<int> queued_ = 0;
};

constinit Gate compile_gate, brief_gate;
thread_local int own_compile_guards = 0, own_brief_guards = 0;

std::atomic<int> depth = 0, postponed = 0;
/// Forks take turns.
std::mutex fork_turn;
/// `fork_safe_mutex`. A fork locks it last, since a thread with a guard may need it.
std::mutex brief_mutex;

void open_gates() {
  brief_gate.open();
  compile_gate.open();
}

void before_fork() {
  DeferThreadExit deferred;
  fork_turn.lock();
  for (ForkClock::time_point start = ForkClock::now();; ++postponed) {
    // The patience grows without bound, so the fork succeeds however rare the safepoints are.
    ForkClock::time_point now = ForkClock::now();
    ForkClock::duration patience = std::chrono::milliseconds(10) + (now - start) / 16;
    if (compile_gate.close_and_drain(own_compile_guards > 0, now + patience) &&
        brief_gate.close_and_drain(own_brief_guards > 0, ForkClock::now() + patience))
      break;
    open_gates();
    std::this_thread::sleep_for(patience);
  }
  brief_mutex.lock();
}

void after_fork() {
  brief_mutex.unlock();
  open_gates();
  fork_turn.unlock();
}

void in_child() {
  ++depth;
  compile_gate.forget_queued();
  brief_gate.forget_queued();
  after_fork();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, in_child);

void enter_compile() {
  if (own_compile_guards++ == 0) compile_gate.enter();
}

void leave_compile() {
  if (--own_compile_guards == 0) compile_gate.leave();
}

/// The caller holds a CompileGuard, or works for a thread that holds one and is waiting for it.
void let_fork_pass() {
  if (!compile_gate.is_closed() || own_brief_guards > 0) return;
  compile_gate.leave();
  compile_gate.enter();
}

} // namespace

int fork_depth() { return depth; }

std::mutex &fork_safe_mutex() { return brief_mutex; }

ForkGuard::ForkGuard() {
  if (own_brief_guards++ == 0) brief_gate.enter();
}

ForkGuard::~ForkGuard() {
  if (--own_brief_guards == 0) brief_gate.leave();
}

CompileGuard::CompileGuard() : safepoints_({SafepointScope::current().stop, let_fork_pass}) {
  enter_compile();
}

CompileGuard::~CompileGuard() { leave_compile(); }

void CompileGuard::lift_for(const std::function<void()> &action) const {
  struct Lifted {
    Lifted() { leave_compile(); }
    Lifted(const Lifted &) = delete;
    ~Lifted() { enter_compile(); }
  } lifted;
  SafepointScope none(SafepointActions{});
  deferred_.lift_for(action);
}

bool holds_fork_guard() { return own_compile_guards + own_brief_guards > 0; }

int postponed_forks() { return postponed; }

} // namespace heddle::detail
