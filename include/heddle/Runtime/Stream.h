#pragma once

#include "heddle/Support/Export.h"

#include <memory>

namespace heddle {

namespace detail {
class Milestone;
class StreamState;
struct RuntimeAccess;
} // namespace detail

/// A point in a stream's work. It is cheap to copy, and may outlive the stream.
class HEDDLE_API Event {
public:
  /// Waits for the work before this point. Throws if the stream held an error there.
  void synchronize() const;
  /// Synchronizes both events, and gives the time from `start` to this one.
  double seconds_since(const Event &start) const;

private:
  friend class Stream;
  explicit Event(std::shared_ptr<const detail::Milestone> point) : point_(std::move(point)) {}

  std::shared_ptr<const detail::Milestone> point_;
};

/// Runs launches one after the other, while the caller goes on. It is cheap to copy, and may be
/// shared between threads. Dropping the last copy waits for the work, and discards any error.
class HEDDLE_API Stream {
public:
  /// Waits for all work so far. Throws the first error since the last time; the stream stays
  /// usable.
  void synchronize() const;
  /// The point after all work so far.
  Event record() const;
  /// Holds later work back until the event, which hands on its error. Returns at once.
  void wait(const Event &) const;

private:
  friend struct detail::RuntimeAccess;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

} // namespace heddle
