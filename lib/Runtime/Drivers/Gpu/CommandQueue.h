// The queue that a GPU's driver supplies. GpuQueue and GpuStream build Heddle's streams on it.
#pragma once

#include "Runtime/Drivers/Driver.h"

#include <stop_token>

namespace heddle::detail {

class CommandQueue;
class GpuScope;

/// Something of the driver's, which is released with the last copy.
using Resource = std::shared_ptr<void>;

/// One launch of one of an image's kernels.
struct KernelLaunch {
  const DeviceImage::Kernel &kernel;
  void *function;                      ///< What `Gpu::load_image` gave for the kernel.
  std::span<const int64_t, 6> extents; ///< By Axis. Each is positive and within the chip's limit.
  int64_t dynamic_shared_bytes;
  std::span<const uint64_t> parameters; ///< A word for each of `kernel.parameters`.
  /// For a device that does not see pinned memory, and has its own way to answer a kernel's polls.
  const std::stop_token &stop;
};

/// A point in the work of the queue that created it. It may outlive that queue.
class Fence {
public:
  virtual ~Fence() = default;

  /// Moves the fence to the end of the queue's work so far. Nothing is waiting for it.
  virtual void record(const GpuScope &) = 0;
  /// Does not wait. Throws if the device has failed.
  virtual bool is_reached(const GpuScope &) const = 0;
  virtual void wait(const GpuScope &) const = 0;
  /// Makes the later work of `queue` wait for the fence. The caller does not wait.
  virtual void hold_back(const GpuScope &, CommandQueue &queue) const = 0;
  /// Both fences are timed, belong to one device, and have been reached.
  virtual double seconds_since(const GpuScope &, const Fence &start) const = 0;
};

/// Runs commands in order. A command may or may not have ended when its function returns. One
/// thread at a time adds commands, but others may call `finish` or record a fence meanwhile.
/// Failures are thrown with `GpuScope::refuse`.
class CommandQueue {
public:
  virtual ~CommandQueue() = default;

  /// These two are never asked to handle 0 bytes.
  virtual void copy(const GpuScope &, const Transfer &) = 0;
  virtual void clear(const GpuScope &, void *data, int64_t bytes) = 0;
  virtual void launch(const GpuScope &, const KernelLaunch &) = 0;
  /// Waits for all commands so far.
  virtual void finish(const GpuScope &) = 0;

  /// The default fence calls `finish` when it is recorded, and reads the host's clock. That is
  /// correct on any device, but keeps the host from running ahead.
  virtual std::shared_ptr<Fence> create_fence(const GpuScope &, bool is_timed);
  /// The handle that `Stream::native` gives.
  virtual void *native() const { return nullptr; }
  /// True while the application is capturing the commands into a graph, in place of running them.
  virtual bool is_capturing(const GpuScope &) const { return false; }
};

} // namespace heddle::detail
