#include "Runtime/Forks.h"

#include <atomic>
#include <pthread.h>

namespace heddle::detail {
namespace {

std::atomic<int> depth = 0;
std::mutex forking;

void in_child() {
  ++depth;
  forking.unlock();
}

} // namespace

void watch_for_forks() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { forking.lock(); }, [] { forking.unlock(); }, in_child);
}

int fork_depth() { return depth; }

std::unique_lock<std::mutex> hold_off_forks() { return std::unique_lock(forking); }

} // namespace heddle::detail
