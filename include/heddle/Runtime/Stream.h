#pragma once

#include "heddle/Support/Export.h"

#include <memory>
#include <source_location>

namespace heddle {

namespace detail {
class EventState;
class StreamState;
struct RuntimeAccess;
} // namespace detail

/// A point in a stream's work. It is cheap to copy, and may outlive the stream.
class HEDDLE_API Event {
public:
  /// Waits for the work before this point. Throws if the stream held an error there.
  void synchronize() const;
  /// Synchronizes both events, and gives the time from `start` to this one. Both must be the
  /// host's, or one GPU's.
  double seconds_since(const Event &start,
                       std::source_location = std::source_location::current()) const;

private:
  friend class Stream;
  explicit Event(std::shared_ptr<const detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::EventState> state_;
};

/// Runs launches one after the other, while the caller goes on. It is cheap to copy, and may be
/// shared between threads. Dropping the last copy waits for the work. An error that it has not
/// reported stays with the Tensors that the failed work wrote.
class HEDDLE_API Stream {
public:
  /// Waits for all work so far. Throws the first error since the last time; the stream stays
  /// usable, and the outputs of failed work can be read again.
  void synchronize() const;
  /// Stops the running launch and drops the queued work, without waiting. If there was any,
  /// `synchronize` then throws Cancelled. Later work runs as usual.
  void cancel() const;
  /// The point after all work so far.
  Event record() const;
  /// Holds later work back until the event, which hands on its error. Returns at once, unless
  /// this is a GPU's stream and the event is the host's or another vendor's.
  void wait(const Event &) const;
  /// The `CUstream`, `hipStream_t` or `cl_command_queue`. Null on the host.
  void *native() const;

private:
  friend struct detail::RuntimeAccess;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

} // namespace heddle
