#include "Runtime/Forks.h"

#include <atomic>
#include <mutex>
#include <pthread.h>

namespace heddle::detail {
namespace {

std::atomic<int> depth = 0;

/// Locked for the whole of a fork, so that new ForkGuards wait and cannot starve it.
std::mutex turnstile;
std::atomic<int> guarded_threads = 0;
thread_local int own_guards = 0;

/// `fork_safe_mutex`. A fork locks it last, since a thread with a ForkGuard may need it.
std::mutex brief_mutex;

void before_fork() {
  turnstile.lock();
  for (int count = 0; (count = guarded_threads) != (own_guards > 0);) guarded_threads.wait(count);
  brief_mutex.lock();
}

void after_fork() {
  brief_mutex.unlock();
  turnstile.unlock();
}

void in_child() {
  ++depth;
  after_fork();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, in_child);

} // namespace

int fork_depth() { return depth; }

std::mutex &fork_safe_mutex() { return brief_mutex; }

ForkGuard::ForkGuard() {
  if (own_guards++ > 0) return;
  std::lock_guard queue(turnstile);
  ++guarded_threads;
}

ForkGuard::~ForkGuard() {
  if (--own_guards > 0) return;
  --guarded_threads;
  guarded_threads.notify_all();
}

} // namespace heddle::detail
