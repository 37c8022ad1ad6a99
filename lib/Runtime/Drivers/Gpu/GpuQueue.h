// Tracks the work on a CommandQueue: what that work keeps alive, its errors, and its temporaries.
//
// Recording a fence costs about as much as a launch, so the work is cut into batches, and one fence
// marks the end of each. The last batch stays open until it is full, or someone waits for it. A
// batch is *retired* once its fence is reached: its errors are noted and its objects are dropped.
#pragma once

#include "Runtime/Drivers/Gpu/GpuLog.h"
#include "Runtime/Work.h"

#include <deque>
#include <stop_token>

namespace heddle::detail {

/// Any thread may use it, but only one at a time may add work.
class GpuQueue : public std::enable_shared_from_this<GpuQueue> {
public:
  /// The memory of a Global temporary.
  struct Block {
    Resource memory;
    int64_t bytes = 0;
  };

  /// A launch, a copy or an event. Once it has ended, its error is the first among its members'.
  struct Step {
    Prerequisites prerequisites; ///< The commands already wait for them.
    GpuLog::Snapshot snapshot;
    std::exception_ptr host_error;
    std::stop_token stop; ///< If it is stopped before the step is retired, the step is Cancelled.
  };

  GpuQueue(const Gpu &gpu, std::unique_ptr<CommandQueue> queue)
      : gpu(gpu), commands(std::move(queue)), log(*commands) {}

  const Gpu &gpu;
  const std::unique_ptr<CommandQueue> commands;
  GpuLog log;

  /// Holds `object` until the work so far has ended.
  void keep(const std::shared_ptr<const void> &object);
  /// Tracks a step whose commands have just been added.
  std::shared_ptr<const Work> add(Step);
  /// As `add`, and records `fence`. The result's error is the one that the queue then holds.
  std::shared_ptr<const Work> add_event(const GpuScope &, Step, std::shared_ptr<Fence> fence);

  /// True if the driver can make this queue wait for `work`.
  bool can_follow(const Work &) const;
  /// Holds later commands back until such work has ended. The caller does not wait.
  void follow(const GpuScope &, const Work &);
  bool owns(const Work &work) const { return work.timeline == timeline_; }

  uint64_t last_step() const { return timeline_->issued(); }
  /// Gives and clears the first error among the steps up to `last_step`, which have ended.
  std::exception_ptr take_error(uint64_t last_step);

  /// True if some step has not been retired.
  bool has_pending_steps() const { return concluded_ != last_step(); }

  /// For the work that is added from now until the next `cancel`.
  std::stop_token stop_token();
  /// Stops those tokens. It never calls the driver, which may be blocked by the very work to stop.
  void cancel();

  /// Closes the open batch, and gives the number of the last one.
  uint64_t close(const GpuScope &);
  /// Retires ended batches, so that the queue holds a bounded amount. It neither waits nor frees.
  void tidy(const GpuScope &);

  /// Waits for the tracked work so far, and retires it.
  void drain(const GpuScope &);
  /// The same, and also waits for any commands that the application has added.
  void synchronize(const GpuScope &);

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
    std::shared_ptr<Fence> end;
  };
  struct StepError {
    std::exception_ptr error;
    uint64_t step = 0;
  };

  /// The fence after a batch, which is closed if need be. Null if the batch has been retired.
  std::shared_ptr<Fence> end_of(const GpuScope &, uint64_t batch);
  void wait(const GpuScope &, uint64_t batch);
  /// Retires batches that have ended, or that never will because the device failed with `fault`.
  void retire(uint64_t last_batch, const std::exception_ptr &fault = nullptr);

  // These need the lock.
  std::shared_ptr<const Work> append(Step, bool is_event);
  void conclude(const PendingStep &, const std::exception_ptr &fault);

  const std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
  std::atomic<uint64_t> retired_ = 0;   ///< Batches are numbered from 1.
  std::atomic<uint64_t> concluded_ = 0; ///< The last step that has ended.

  std::mutex stop_mutex_;
  std::stop_source stop_;

  std::mutex mutex_; ///< Guards what follows. Nothing is dropped while it is held.
  std::deque<Batch> closed_;
  Batch open_;
  StepError first_error_, last_error_; ///< Of those that have not been taken.
  std::vector<std::shared_ptr<Fence>> idle_fences_;
  std::vector<Block> spares_; ///< The smallest first.
};

} // namespace heddle::detail
