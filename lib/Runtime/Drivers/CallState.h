// The state of one call of host code, which every driver that runs such code shares.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/Drivers/Host/ThreadPool.h"

#include <atomic>
#include <optional>
#include <span>

namespace heddle::detail {

/// The entries that do not concern a GPU.
extern const HostApi host_calls;

/// Plain data, since it is recorded when memory may have run out.
struct Failure {
  enum class Kind {
    NegativeExtent,
    TooLarge,
    OutOfMemory,
    Exception,
    Requirement,
    OutOfBounds,
    Thrown,
    ThreadExit
  };
  Kind kind;
  int64_t site;
  int64_t value; ///< The extent, or the bytes.
};

struct CallState : HostCall {
  // `failure` is left uninitialised: most calls never look at it.
  CallState(const HostApi &api, const NativeCode &code, const ThreadPool *pool)
      : HostCall{&api}, code(code), pool(pool) {}

  /// Keeps only the first failure. Gives true if this is that one. The call's other threads
  /// then stop too.
  bool record(const Failure &what) {
    if (failed.exchange(true)) return false;
    failure = what;
    must_stop = true;
    return true;
  }

  /// The size of a dense array. For a negative extent or an overflow it records a failure instead.
  std::optional<int64_t> array_bytes(int64_t site, int64_t element_bytes,
                                     std::span<const int64_t> shape);
  /// Throws what was recorded, or else Cancelled. A thread that began to exit in the call goes on
  /// with that instead.
  [[noreturn]] void report() const;

  const NativeCode &code;
  const ThreadPool *pool; ///< Null if loops are to run on the calling thread.
  std::atomic<bool> failed = false;
  Failure failure;
  std::vector<int64_t> message_values;
  std::exception_ptr exception; ///< What the thread pool or a host function threw.
};

} // namespace heddle::detail
