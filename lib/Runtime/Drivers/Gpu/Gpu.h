// The base of every driver whose device has its own memory and runs an image's kernels. A driver
// derives from GpuPlatform, Gpu and CommandQueue. This folder does the rest with no vendor's API:
// it runs the host code, keeps the failure log, and orders streams.
#pragma once

#include "Runtime/Drivers/Gpu/CommandQueue.h"
#include "Runtime/ThreadExit.h"
#include "Support/FloatModes.h"

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>

namespace heddle::detail {

class Gpu;
class GpuQueue;

/// A platform whose devices are numbered, as in "prefix:0".
class GpuPlatform : public Platform {
public:
  GpuPlatform(std::string_view prefix, DLDeviceType dlpack_type)
      : Platform(prefix), dlpack_type(dlpack_type) {}

  const DLDeviceType dlpack_type;

  std::string name_of(int ordinal) const { return concat(prefix, ':', ordinal); }
  /// Why this process may no longer call the driver, which has started. Null if it may.
  const char *why_gone() const;

  std::vector<std::string> known_names() const final { return {prefix + ":<number>"}; }
  std::vector<std::string> present_names() final;
  std::shared_ptr<const Driver> open(std::string_view, const CpuOptions &,
                                     std::source_location) override;
  std::optional<std::string> device_for(DLDevice, const void *) override;

protected:
  // A driver supplies these three. Each may throw Unavailable.

  /// Loads and starts the driver. It is called before the others, and again only if it threw.
  virtual void start() {}
  virtual int device_count() const = 0;
  /// Called once for each device that is opened. The result is never destroyed.
  virtual std::unique_ptr<Gpu> create_device(int ordinal) const = 0;

  /// Starts the driver if need be.
  int start_and_count();

private:
  std::atomic<bool> has_started_ = false;
  int fork_depth_ = 0; ///< Of the process that started the driver.
  std::mutex mutex_;   ///< Held to start the driver, and to use `opened_`.
  std::map<int, std::unique_ptr<Gpu>> opened_;
};

/// An image that is loaded on a device.
struct LoadedImage {
  Resource owner;
  std::vector<void *> functions; ///< The driver's handle for each of the image's kernels.
};

class Gpu : public AddressSpace, public Driver {
public:
  class DeferReleases;
  /// What `enter` saves for `leave`. Its meaning is the driver's.
  using ThreadState = std::array<int, 2>;

  /// A suffix tells apart the devices that share one chip, and so one ordinal.
  Gpu(const GpuPlatform &platform, int ordinal, Target target, std::string_view suffix = "")
      : Driver(concat(platform.name_of(ordinal), suffix), target, *this), platform(platform),
        ordinal(ordinal) {}

  const GpuPlatform &platform;
  const int ordinal;

  // A driver supplies these, and `may_hold`. Failures are thrown with `GpuScope::refuse`.

  /// As `allocate` or `allocate_pinned`, for at least one byte. The host never reads through a
  /// device address, so a driver whose API has only buffers may make addresses up.
  virtual Resource try_allocate(const GpuScope &, int64_t bytes, bool is_pinned) const = 0;
  virtual std::unique_ptr<CommandQueue> create_command_queue(const GpuScope &) const = 0;
  /// The image has at least one kernel. The result may keep it. The cache may be null.
  virtual LoadedImage load_image(const GpuScope &, const std::shared_ptr<const DeviceImage> &,
                                 const DriverCache *) const = 0;

  // A driver may override these.

  /// For an API with a current device or context for each thread. Each GpuScope calls the pair.
  virtual ThreadState enter(const GpuScope &) const { return {}; }
  virtual void leave(ThreadState) const noexcept {}
  /// True if the fences of `other` can hold back this device's queues. If not, the host waits.
  virtual bool can_wait_for(const Gpu &other) const { return this == &other; }
  /// True if a running kernel can read pinned memory at the host's address, and sees the host's
  /// writes to it. If not, a kernel's polls are left to `CommandQueue::launch`.
  virtual bool sees_pinned_memory() const { return false; }

  // The rest is shared.

  /// A handle of the driver's, and how to release it.
  struct Release {
    void *handle;
    std::function<void(void *)> action;
    std::shared_ptr<const void> needs = {}; ///< Kept alive until then.
  };
  /// Runs the action in a GpuScope: now, or later under a DeferReleases, or never if the driver is
  /// gone.
  void release(Release) const noexcept;
  /// The handle, which is released with the last copy of the result.
  Resource own(Release) const;
  void release_deferred() const noexcept;

  /// Wraps `commands`. The device reclaims the queue's memory when it runs out.
  std::shared_ptr<GpuQueue> make_queue(std::unique_ptr<CommandQueue> commands) const;
  /// Lends `work` a queue that nothing else is using, and waits for it, also if `work` throws.
  void run(const GpuScope &, const std::function<void(GpuQueue &)> &work) const;
  /// Waits for the commands of all queues so far.
  void finish_queues() const;
  /// Frees the temporaries that the queues have saved for later calls.
  void drop_spares() const noexcept;

  std::shared_ptr<Executable> load(NativeCode) const final;
  std::shared_ptr<StreamState> create_stream(std::source_location) const final;

  std::string name() const final { return device_name + " memory"; }
  DLDevice dlpack_device() const final { return {platform.dlpack_type, ordinal}; }
  Resource allocate(int64_t bytes, std::source_location) const final;
  Resource allocate_pinned(int64_t bytes, std::source_location) const final;
  void clear(void *data, int64_t bytes, std::source_location) const final;
  void copy(const Transfer &, std::source_location) const final;

private:
  std::vector<std::shared_ptr<GpuQueue>> queues() const;
  Resource allocate_or_reclaim(const GpuScope &, int64_t bytes, bool is_pinned) const;

  mutable std::mutex mutex_; ///< Guards what follows. Nothing is released while it is held.
  mutable std::vector<Release> deferred_;
  mutable std::vector<std::weak_ptr<GpuQueue>> queues_;
  mutable std::vector<std::shared_ptr<GpuQueue>> idle_queues_;
};

/// While it lives, this thread may call the driver for a GPU. Create it before taking a lock: a
/// forked child may find the lock held for good, and there the constructor throws.
class GpuScope {
public:
  explicit GpuScope(const Gpu &, std::source_location at = {});
  GpuScope(const GpuScope &) = delete;
  ~GpuScope() { gpu.leave(saved_); }

  /// Throws an Error that names the device, at the caller's line or at `location`.
  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse(const Location &location, std::string_view cause) const;

  const Gpu &gpu;

private:
  DefaultFloats floats_;     ///< For the driver, and for a kernel's host code.
  DeferThreadExit deferred_; ///< A driver cannot be unwound.
  std::source_location at_;
  Gpu::ThreadState saved_;
};

/// Freeing memory or code may wait for the whole device, which a launch must not do. While this
/// lives, what the thread drops is set aside until the next `release_deferred` outside it.
class Gpu::DeferReleases {
public:
  DeferReleases();
  DeferReleases(const DeferReleases &) = delete;
  ~DeferReleases();
};

} // namespace heddle::detail
