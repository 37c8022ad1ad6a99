#pragma once

#include <cstddef>
#include <optional>
#include <pthread.h>

namespace heddle::detail {

/// Starts a thread with a stack of the given size, which `std::thread` cannot do. Gives nothing if
/// the system refuses.
inline std::optional<pthread_t> start_thread(size_t stack_bytes, void *(*start)(void *),
                                             void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread;
  bool started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                 pthread_create(&thread, &attributes, start, argument) == 0;
  pthread_attr_destroy(&attributes);
  return started ? std::optional(thread) : std::nullopt;
}

} // namespace heddle::detail
