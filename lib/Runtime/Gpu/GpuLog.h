// The failures and the printed lines that a stream's kernels leave in the device's memory.
#pragma once

#include "Runtime/Gpu/Gpu.h"
#include "Runtime/NativeExecutable.h"

namespace heddle::detail {

/// Only the thread that adds work to the stream may use it. `DeviceLog` is its layout.
class GpuLog {
public:
  using Sites = std::shared_ptr<const std::vector<FailureSite>>;

  explicit GpuLog(GpuHandle stream) : stream_(stream) {}

  /// For work that is about to be added. The memory is allocated on the first use.
  LogTicket open(const Gpu::Scope &, const Sites &, bool is_captured);
  /// Lets the launches of a new call run, whatever became of the one before.
  void begin_call(const Gpu::Scope &) const;
  /// Waits, and tells whether a launch has failed since `begin_call`.
  bool has_stopped(const Gpu::Scope &) const;
  /// If there may be anything: waits, prints the lines, empties the log, and throws the failure.
  void collect(const Gpu::Scope &);

private:
  uint64_t *word(size_t index) const { return static_cast<uint64_t *>(memory_.get()) + index; }
  std::vector<uint64_t> read(const Gpu::Scope &, size_t first, size_t count) const;

  GpuHandle stream_;
  Resource memory_;
  std::vector<Sites> writers_; ///< The high half of a site's number counts these from 1.
  bool is_in_graph_ = false;   ///< Then any `collect` may find something.
};

} // namespace heddle::detail
