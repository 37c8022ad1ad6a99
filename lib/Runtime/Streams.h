// What stands behind a Stream, and what tensors know of it.
#pragma once

#include "Runtime/Worker.h"

#include <atomic>
#include <list>
#include <string>

namespace heddle::detail {

class StreamState {
public:
  explicit StreamState(std::string device_name) : device_name(std::move(device_name)) {}
  ~StreamState();

  const std::string device_name;
  Milestone submit(Job);

private:
  /// Owned. A forked child replaces it, and can take no lock to do so.
  std::atomic<Worker *> worker_ = new Worker;
};

/// The launches that may still be writing to one tensor.
class PendingWrites {
public:
  void add(const Milestone &);
  /// A launch's own error is left for its stream to throw. One that was lost to a fork throws here.
  void wait();

private:
  std::mutex mutex_;
  std::list<Milestone> launches_;
};

} // namespace heddle::detail
