// What stands behind a Stream and an Event, and what tensors know of them.
#pragma once

#include "Runtime/Driver.h"
#include "Runtime/Executable.h"

#include <exception>
#include <mutex>
#include <vector>

namespace heddle::detail {

/// What `action` throws, if anything.
template <class Action> std::exception_ptr attempt(const Action &action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// The end of a launch or a copy.
class Completion {
public:
  virtual ~Completion() = default;
  /// It asks no driver, and so may lag behind.
  virtual bool is_reached() const = 0;
  /// The work's own error is left for its stream to throw. This throws if it cannot wait.
  virtual void wait(std::source_location) const = 0;
};

class EventState {
public:
  explicit EventState(std::string clock) : clock(std::move(clock)) {}
  virtual ~EventState() = default;

  /// The device that tells its time: "cpu" or a GPU.
  const std::string clock;

  virtual void synchronize() const = 0;
  /// Both have been synchronized, and have one clock.
  virtual double seconds_since(const EventState &start) const = 0;
};

class StreamState {
public:
  /// What a launch or a copy needs, to be kept until it has ended.
  using Owner = std::shared_ptr<const void>;

  StreamState(std::string device_name, const AddressSpace &memory)
      : device_name(std::move(device_name)), memory(memory) {}
  virtual ~StreamState() = default;

  const std::string device_name;
  const AddressSpace &memory;

  virtual void synchronize() = 0;
  virtual std::shared_ptr<const EventState> record() = 0;
  virtual void wait(const std::shared_ptr<const EventState> &) = 0;
  virtual void *native() = 0;

  /// These two give null if a graph has captured the work.
  virtual std::shared_ptr<const Completion> launch(const Executable &, const uint64_t *slots,
                                                   const Owner &, std::source_location) = 0;
  virtual std::shared_ptr<const Completion> copy(const Transfer &, const Owner &,
                                                 std::source_location) = 0;
};

std::shared_ptr<StreamState> create_host_stream(std::string device_name);

/// The launches and copies that may still be writing to one tensor.
class PendingWrites {
public:
  void add(const std::shared_ptr<const Completion> &);
  void wait(std::source_location);

private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Completion>> writes_;
  size_t sweep_at_ = 0; ///< The size at which those that have ended are next removed.
};

} // namespace heddle::detail
