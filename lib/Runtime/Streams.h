// What stands behind a Stream and an Event.
#pragma once

#include "Runtime/Call/Executable.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/Work.h"

#include <set>

namespace heddle::detail {

class EventState {
public:
  explicit EventState(std::string clock) : clock(std::move(clock)) {}
  virtual ~EventState() = default;

  /// The device whose clock times the event: "cpu" or a GPU.
  const std::string clock;

  virtual void synchronize() const = 0;
  /// Both have been synchronized, and have one clock.
  virtual double seconds_since(const EventState &start) const = 0;
};

class StreamState : public std::enable_shared_from_this<StreamState> {
public:
  /// What a launch or a copy needs, to be kept until it has ended.
  using Owner = std::shared_ptr<const void>;

  StreamState(std::string device_name, const AddressSpace &memory)
      : device_name(std::move(device_name)), memory(memory) {}
  virtual ~StreamState() = default;

  const std::string device_name;
  const AddressSpace &memory;
  /// The tensors that its captured graphs write. The stream keeps them alive. History's lock guards
  /// the set.
  std::set<History *> graph_outputs;

  virtual void synchronize() = 0;
  virtual void cancel() = 0;
  virtual std::shared_ptr<const EventState> record() = 0;
  virtual void wait(const std::shared_ptr<const EventState> &) = 0;
  virtual void *native() = 0;

  /// The work starts after its prerequisites. These two give null if a graph has captured it.
  virtual std::shared_ptr<const Work> launch(const Executable &, const uint64_t *slots,
                                             const Owner &, const Prerequisites &,
                                             std::source_location) = 0;
  virtual std::shared_ptr<const Work> copy(const Transfer &, const Owner &, const Prerequisites &,
                                           std::source_location) = 0;

  /// Work that stands for the graphs that the application has run on this stream. It fails if one
  /// of them has. Null during a capture.
  virtual std::shared_ptr<const Work> graph_runs_so_far(std::source_location) { return nullptr; }
  /// True if the caller is inside a launch's `call_host`, and new work on this stream can start
  /// before that launch ends. See `Work::if_postponed`.
  virtual bool overtakes_postponed_work() = 0;
};

} // namespace heddle::detail
