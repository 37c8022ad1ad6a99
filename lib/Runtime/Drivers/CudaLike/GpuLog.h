// The failures and the printed lines that a stream's kernels leave in the device's memory.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/Drivers/CudaLike/Gpu.h"

namespace heddle::detail {

/// Only the thread that adds work to the stream may use it. `DeviceLog` is its layout.
class GpuLog {
public:
  using Sites = std::shared_ptr<const std::vector<FailureSite>>;

  using Writers = std::shared_ptr<const std::vector<Sites>>;

  /// A copy of the words that say whether a call failed on the device. The next call clears them,
  /// so the stream copies them to the host in between.
  struct Snapshot {
    std::shared_ptr<const uint64_t[]> words; ///< Null if nothing could fail.
    Writers writers;
    size_t flag_word = 0; ///< The index of the word that is not 0 after a failure.

    /// Throws the failure, if any. The stream must have made the copy.
    void check() const;
  };

  explicit GpuLog(GpuHandle stream) : stream_(stream) {}

  /// For work that is about to be added. The memory is allocated on the first use.
  LogTicket open(const Gpu::Scope &, const Sites &, bool is_captured);
  /// Lets the launches of a new call run, whatever became of the one before.
  void begin_call(const Gpu::Scope &) const;
  /// Waits, and tells whether a launch has failed since `begin_call`.
  bool has_stopped(const Gpu::Scope &) const;
  /// For the call whose work has just been added.
  Snapshot snapshot_call(const Gpu::Scope &);
  /// For all runs of graphs since the last `collect`.
  Snapshot snapshot_graphs(const Gpu::Scope &);
  /// If there may be anything: waits, prints the lines, empties the log, and throws the failure.
  void collect(const Gpu::Scope &);

private:
  uint64_t *word(size_t index) const { return static_cast<uint64_t *>(memory_.get()) + index; }
  std::vector<uint64_t> read(const Gpu::Scope &, size_t first, size_t count) const;
  Snapshot snapshot(const Gpu::Scope &, size_t flag_word);
  void start_page(const Gpu::Scope &);

  GpuHandle stream_;
  Resource memory_;
  /// The high half of a site's number counts these from 1. Snapshots share it, so it is replaced
  /// and never changed. Null if there are none.
  Writers writers_;
  bool is_in_graph_ = false; ///< Then any `collect` may find something.

  /// Pinned memory for snapshots, which are taken from the last page in order.
  std::vector<Resource> pages_;
  size_t used_words_ = 0;
};

} // namespace heddle::detail
