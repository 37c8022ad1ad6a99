// A driver's stream, with all that must outlive the work on it.
//
// An event costs about as much as a launch, so the work is cut into batches, and one event marks
// the end of each. The last batch stays open until it is full, or someone waits for it.
#pragma once

#include "Runtime/Gpu/GpuLog.h"
#include "Runtime/Streams.h"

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

  GpuQueue(const Gpu &gpu, Resource stream)
      : gpu(gpu), log(stream.get()), stream_(std::move(stream)) {}

  const Gpu &gpu;
  GpuLog log;
  GpuHandle stream() const { return stream_.get(); }

  /// Holds `object` until the work so far has ended, which is the point that it gives.
  std::shared_ptr<const Completion> keep(const std::shared_ptr<const void> &object);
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
  class BatchEnd;
  struct Batch {
    std::vector<std::shared_ptr<const void>> kept;
    Resource end;
  };

  void wait(const Scope &, uint64_t batch);
  void retire(uint64_t last_batch);

  const Resource stream_;
  std::atomic<uint64_t> retired_ = 0; ///< Batches are numbered from 1.

  std::mutex mutex_; ///< Guards what follows. Nothing is dropped while it is held.
  std::deque<Batch> closed_;
  Batch open_;
  std::shared_ptr<const Completion> open_end_;
  std::vector<Resource> idle_events_;
  std::vector<Block> spares_; ///< The smallest first.
};

} // namespace heddle::detail
