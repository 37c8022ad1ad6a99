// One GPU of either vendor: its limits, its context and its memory.
#pragma once

#include "Runtime/Drivers/CudaLike/Vendor.h"
#include "Runtime/Drivers/Driver.h"
#include "Support/FloatModes.h"

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace heddle::detail {

class GpuQueue;

/// Something of the driver's, which is given back with the last copy.
using Resource = std::shared_ptr<void>;

class Gpu final : public AddressSpace {
public:
  class Scope;
  class Quiet;

  /// There is one object for each device, and it is never destroyed. Having it costs no context.
  static const Gpu &open(const Family *, int ordinal);
  /// 0 if the driver is missing or does not start.
  static int count(const Family *);
  /// The ordinal of the GPU that `data` was allocated for, if the driver knows it.
  static std::optional<int> owner_of(const Family *, const void *data);
  /// "cuda:0"
  static std::string name_of(const Family *, int ordinal);

  const Vendor &api;
  const std::string device_name;
  /// A named chip, or a copy of one with this device's lower limits.
  const Chip &chip() const { return *chip_; }
  int ordinal() const { return ordinal_; }

  std::string name() const override { return device_name + " memory"; }
  Resource allocate(int64_t bytes, std::source_location) const override;
  Resource allocate_pinned(int64_t bytes, std::source_location) const override;
  bool may_hold(const void *data, std::source_location) const override;
  void clear(void *data, int64_t bytes, std::source_location) const override;
  void copy(const Transfer &, std::source_location) const override;

  /// `release` is called when the last copy goes; `needs` lasts until then.
  Resource own(GpuHandle, const DriverCall<GpuHandle> &release,
               std::shared_ptr<const void> needs = {}) const;
  /// Gives back what was dropped under a Quiet.
  void empty_trash() const noexcept;

  /// A queue on `stream`, whose memory can be reclaimed when the device runs out.
  std::shared_ptr<GpuQueue> make_queue(Resource stream) const;
  std::shared_ptr<GpuQueue> make_queue(const Scope &) const;
  /// Lends `work` a queue that nothing else is using, and waits for it, also if `work` throws.
  void run(const Scope &, const std::function<void(GpuQueue &)> &work) const;
  /// Frees the temporaries that the queues have saved for later calls.
  void drop_spares() const noexcept;

private:
  struct Trash {
    GpuHandle handle;
    const DriverCall<GpuHandle> *release;
    std::shared_ptr<const void> needs;
  };

  Gpu(const Family *, int ordinal);
  void dispose(Trash) const noexcept;
  std::vector<std::shared_ptr<GpuQueue>> queues() const;
  Resource acquire(const Scope &, const DriverCall<GpuHandle> &release,
                   const std::function<Status(GpuHandle *)> &allocation) const;

  const int ordinal_;
  int device_ = 0; ///< The driver's handle.
  const Chip *chip_;
  Chip lowered_chip_{};

  mutable std::atomic<bool> has_context_ = false;
  mutable std::mutex mutex_; ///< Guards what follows. Nothing is dropped while it is held.
  mutable GpuHandle context_ = nullptr;
  mutable std::vector<Trash> trash_;
  mutable std::vector<std::weak_ptr<GpuQueue>> queues_;
  mutable std::vector<std::shared_ptr<GpuQueue>> idle_queues_;
};

/// While it lives, this thread may call the driver for a GPU. It then leaves the thread's context
/// as it was. Make it before taking a lock: in a forked child, which may find one held, it throws.
class Gpu::Scope {
public:
  explicit Scope(const Gpu &, std::source_location at = {});
  Scope(const Scope &) = delete;
  ~Scope();

  void check(Status status) const {
    if (status.failed()) [[unlikely]]
      refuse(api.describe(status));
  }
  /// Throws an Error that names the device, at the caller's line.
  [[noreturn]] void refuse(std::string_view cause) const;

  bool owns_stream(GpuHandle stream) const;
  /// HIP's events point at the stream that they were recorded on, so this one keeps `stream`.
  Resource create_event(int flags, Resource stream) const;
  void enqueue(const Transfer &, GpuHandle stream) const;

  const Gpu &gpu;
  const Vendor &api;

private:
  DefaultFloats floats_; ///< For the driver, and for a kernel's host code.
  std::source_location at_;
  int previous_device_ = 0, capture_mode_;
};

/// Freeing memory or code may wait for the whole device. While this lives, what this thread drops
/// is set aside until the next time that waiting is allowed.
class Gpu::Quiet {
public:
  Quiet();
  Quiet(const Quiet &) = delete;
  ~Quiet();
};

} // namespace heddle::detail
