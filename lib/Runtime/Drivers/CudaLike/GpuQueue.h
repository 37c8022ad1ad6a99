// A driver's stream, with all that must outlive the work on it.
//
// An event costs about as much as a launch, so the work is cut into batches, and one event marks
// the end of each. The last batch stays open until it is full, or someone waits for it.
#pragma once

#include "Runtime/Drivers/CudaLike/GpuLog.h"
#include "Runtime/Work.h"

#include <deque>

namespace heddle::detail {

/// Any thread may use it, but only one at a time may add work.
class GpuQueue : public std::enable_shared_from_this<GpuQueue> {
public:
  using Scope = Gpu::Scope;

  /// The memory of a Global temporary.
  struct Block {
    Resource memory;
    int64_t bytes = 0;
  };

  /// A launch, a copy or an event. Its error is the first that these give, once it has ended.
  struct Step {
    Prerequisites prerequisites; ///< The stream already follows them.
    GpuLog::Snapshot snapshot;
    std::exception_ptr host_error;
  };

  GpuQueue(const Gpu &gpu, Resource stream)
      : gpu(gpu), log(stream.get()), stream_(std::move(stream)) {}

  const Gpu &gpu;
  GpuLog log;
  GpuHandle stream() const { return stream_.get(); }

  /// Holds `object` until the work so far has ended.
  void keep(const std::shared_ptr<const void> &object);
  /// For a step whose work has just been added to the stream.
  std::shared_ptr<const Work> add(Step);
  /// As `add`, and records a timed event. The result's error is the one that the queue then holds.
  std::pair<std::shared_ptr<const Work>, Resource> add_event(const Scope &, Step);
  /// An event for a graph that is being captured.
  Resource record_captured_event(const Scope &) const;

  /// True for work that the driver can order this queue after: that of the same vendor's queues.
  bool can_follow(const Work &) const;
  /// Holds later work back until such work has ended. It does not wait.
  void follow(const Scope &, const Work &);
  bool owns(const Work &work) const { return work.timeline == timeline_; }

  uint64_t last_step() const { return timeline_->issued(); }
  /// The first error since the last time among the steps up to `last_step`, which have ended.
  std::exception_ptr take_error(uint64_t last_step);

  /// Closes the open batch, and gives the number of the last one.
  uint64_t close(const Scope &);
  /// Bounds what the queue holds. It neither waits nor frees.
  void tidy(const Scope &);

  /// Waits until the queue holds nothing for the work so far.
  void drain(const Scope &);
  /// Waits for the stream, and so for the application's work on it too.
  void synchronize(const Scope &);

  /// Memory for work that is added from now on; null if there is no room. A block that was given
  /// back serves again at once, since this stream alone uses it, in order.
  Block take(int64_t bytes);
  void give_back(Block);
  /// Keeps no more than `bytes` of those that were given back.
  void trim_spares(int64_t bytes);

private:
  class StepEnd;
  struct PendingStep : Step {
    std::shared_ptr<StepEnd> end;
    bool is_event;
  };
  struct Batch {
    std::vector<std::shared_ptr<const void>> kept;
    std::vector<PendingStep> steps;
    Resource end;
  };
  struct StepError {
    std::exception_ptr error;
    uint64_t step = 0;
  };

  /// The event after a batch, which is closed if need be. Null if the batch has been retired.
  Resource end_of(const Scope &, uint64_t batch);
  void wait(const Scope &, uint64_t batch);
  /// The batches have ended, or else the device has failed with `fault`.
  void retire(uint64_t last_batch, const std::exception_ptr &fault = nullptr);

  // These need the lock.
  std::shared_ptr<const Work> append(Step, bool is_event);
  void conclude(const PendingStep &, const std::exception_ptr &fault);

  const std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
  const Resource stream_;
  std::atomic<uint64_t> retired_ = 0; ///< Batches are numbered from 1.

  std::mutex mutex_; ///< Guards what follows. Nothing is dropped while it is held.
  std::deque<Batch> closed_;
  Batch open_;
  StepError first_error_, last_error_; ///< Of those that have not been taken.
  uint64_t concluded_ = 0;             ///< The last step that has ended.
  std::vector<Resource> idle_events_;
  std::vector<Block> spares_; ///< The smallest first.
};

} // namespace heddle::detail
