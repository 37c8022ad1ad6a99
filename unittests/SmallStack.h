#pragma once

#include <exception>
#include <functional>
#include <pthread.h>
#include <stdexcept>

namespace heddle {

// AddressSanitizer's red zones make each frame several times as large.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr size_t small_stack_bytes = size_t(8) << 20;
#else
inline constexpr size_t small_stack_bytes = size_t(1) << 20;
#endif

/// Runs `action` on a thread with a stack as small as a server might give it, and rethrows.
inline void on_small_stack(const std::function<void()> &action, size_t bytes = small_stack_bytes) {
  std::exception_ptr thrown;
  auto run = [&] {
    try {
      action();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  auto start = [](void *closure) -> void * {
    (*static_cast<decltype(run) *>(closure))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread;
  bool started = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                 pthread_create(&thread, &attributes, start, &run) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) throw std::runtime_error("cannot start a thread with a small stack");
  pthread_join(thread, nullptr);
  if (thrown) std::rethrow_exception(thrown);
}

} // namespace heddle
