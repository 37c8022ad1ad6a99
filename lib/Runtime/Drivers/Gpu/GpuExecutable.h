// Host code that launches kernels on a GPU.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/Drivers/Gpu/GpuQueue.h"

namespace heddle::detail {

class GpuExecutable final : public Executable {
public:
  /// Loads the code's image on the device.
  GpuExecutable(NativeCode, const Gpu &);
  ~GpuExecutable() override;

  void derive(const uint64_t *slots, int64_t *extents) const override;
  void run(const uint64_t *slots) const override { run_until(slots, {}); }
  void run_until(const uint64_t *slots, const std::stop_token &) const override;

  /// Runs the host code on this thread, which adds its work to `queue`. If a graph is capturing
  /// that work, it is an Error for the code to allocate or to wait. Sets `may_stop` if the work
  /// can fail on the device, even if the host code then throws. The token is the queue's, or empty
  /// during a capture.
  void enqueue(const GpuScope &, GpuQueue &, const uint64_t *slots, bool is_captured,
               const std::stop_token &, bool &may_stop) const;

private:
  struct Run;

  const Gpu &gpu_;
  NativeCode code_;
  GpuLog::Sites sites_; ///< A copy, since a log may outlive the code.
  std::shared_ptr<const DeviceImage>
      image_; ///< Moved out of `code_`, so that the driver can share it.
  LoadedImage loaded_;
  /// For each kernel, the parameters that take a table, each with its copy on the device.
  std::vector<std::vector<std::pair<int64_t, Resource>>> tables_;
};

} // namespace heddle::detail
