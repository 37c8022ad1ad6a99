// What a stream has been asked to do, as tensors and other streams see it.
#pragma once

#include "Runtime/ThreadExit.h"

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <vector>

namespace heddle::detail {

class History;
class Work;

/// What `action` throws, if anything.
template <class Action> std::exception_ptr attempt(const Action &action) noexcept {
  DeferThreadExit deferred;
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Numbers one stream's work from 1. Work is *settled* when it has ended and the stream holds no
/// error from it or from earlier work. The stream calls `issue` and `settle` under its own lock.
class Timeline {
public:
  ~Timeline() { unsettled_anywhere -= issued_ - settled_; }

  uint64_t issue() {
    ++unsettled_anywhere;
    return ++issued_;
  }
  /// Settles the work up to and including `number`.
  void settle(uint64_t number) {
    if (number > settled_) unsettled_anywhere -= number - settled_.exchange(number);
  }

  uint64_t issued() const { return issued_; }
  uint64_t settled() const { return settled_; }

  /// True if no stream in the process has unsettled work. A call can then skip its tensors'
  /// histories.
  static bool are_all_settled() { return unsettled_anywhere == 0; }

private:
  static inline std::atomic<uint64_t> unsettled_anywhere = 0;
  std::atomic<uint64_t> issued_ = 0, settled_ = 0;
};

/// How a call, a launch or a copy uses a tensor. A kernel may read its outputs and may write only a
/// part of them, so it updates them.
enum class Use { Read, Update, Overwrite };

/// Earlier work that a use of a tensor has to come after.
struct Prerequisite {
  std::shared_ptr<const Work> work;
  History *history = nullptr; ///< The tensor's. Null for an event.
  bool work_writes = true;
  Use use = Use::Read;

  /// True if the use sees what the work wrote, and so fails if the work did.
  bool propagates_error() const { return work_writes && use != Use::Overwrite; }
};
using Prerequisites = std::vector<Prerequisite>;

/// One launch, copy or event of a stream.
class Work {
public:
  explicit Work(std::shared_ptr<Timeline> of)
      : timeline(std::move(of)), number(timeline->issue()) {}
  virtual ~Work() = default;

  const std::shared_ptr<Timeline> timeline;
  const uint64_t number;

  bool is_settled() const { return number <= timeline->settled(); }
  /// Does not query the driver, so it may turn true late. Once it is true, `wait` returns at once.
  virtual bool has_ended() const = 0;
  /// Waits, and returns the work's error: one that a prerequisite propagated, or else its own.
  /// Throws only if it cannot wait.
  virtual std::exception_ptr wait(std::source_location) const = 0;
  /// Waits for at most about a millisecond. Gives true if `wait` would no longer block.
  virtual bool wait_briefly(std::source_location) const = 0;

  /// Work is *postponed* if the calling thread is in a `call_host` of a launch, and the work is
  /// that launch or was queued behind it from outside. Waiting for it would deadlock. Returns
  /// the prerequisites of postponed work, and null for any other.
  virtual std::shared_ptr<const Prerequisites> if_postponed() const { return nullptr; }
};

/// Waits for them all, and returns the first error that one propagates.
inline std::exception_ptr wait_for(const Prerequisites &all, std::source_location at) {
  std::exception_ptr first;
  for (const Prerequisite &earlier : all)
    if (std::exception_ptr error = earlier.work->wait(at); !first && earlier.propagates_error())
      first = std::move(error);
  return first;
}

} // namespace heddle::detail
