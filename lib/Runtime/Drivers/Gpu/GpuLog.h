// The failures and the printed lines that a stream's kernels leave in the device's memory.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/Drivers/Gpu/Gpu.h"

#include <stop_token>

namespace heddle::detail {

/// Only the thread that adds work to the stream may use it. `DeviceLog` is its layout.
class GpuLog {
public:
  /// The sites of one executable.
  using Sites = std::shared_ptr<const std::vector<FailureSite>>;
  /// The executables whose kernels may have written to the log.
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

  explicit GpuLog(CommandQueue &commands) : commands_(commands) {}

  /// The log's parameters for the next launch. The first call allocates the log.
  LogTicket open(const GpuScope &, const Sites &, bool is_captured);
  /// Makes the polls of later launches follow the token. The log is open, and no graph is
  /// capturing. Gives what earlier launches still need, if anything.
  [[nodiscard]] std::shared_ptr<const void> watch(const GpuScope &, const std::stop_token &);
  /// Clears the flag that stops launches, so that a new call runs even if the last one failed.
  void begin_call(const GpuScope &) const;
  /// Waits, and tells whether a launch has failed since `begin_call`.
  bool has_stopped(const GpuScope &) const;
  /// Queues a snapshot for the call whose work has just been added.
  Snapshot snapshot_call(const GpuScope &);
  /// Queues a snapshot for all runs of graphs since the last `collect`.
  Snapshot snapshot_graphs(const GpuScope &);
  /// Waits, prints the lines, empties the log, and throws the failure. It does nothing if no launch
  /// has used the log.
  void collect(const GpuScope &);

private:
  class StopFlag;

  uint64_t *word(size_t index) const { return static_cast<uint64_t *>(memory_.get()) + index; }
  std::vector<uint64_t> read(const GpuScope &, size_t first, size_t count) const;
  Snapshot snapshot(const GpuScope &, size_t flag_word);
  std::shared_ptr<uint64_t[]> take_pinned_words(const GpuScope &);
  void start_page(const GpuScope &);

  CommandQueue &commands_;
  Resource memory_;
  /// The high 32 bits of a logged site are an index into this, plus 1. Snapshots share the list, so
  /// it is replaced and never changed. Null if there are none.
  Writers writers_;
  bool is_in_graph_ = false; ///< A graph may write to the log at any time.

  std::shared_ptr<const StopFlag> stop_flag_; ///< The one whose address is in the log, if any.

  /// Pinned memory for snapshots and stop flags, which are taken from the last page in order.
  std::vector<Resource> pages_;
  size_t used_words_ = 0;
};

} // namespace heddle::detail
