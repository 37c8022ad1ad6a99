#pragma once

#include "heddle/Runtime/Stream.h"
#include "heddle/Support/Target.h"

#include <functional>
#include <memory>
#include <source_location>
#include <vector>

namespace heddle {

namespace detail {
struct Driver;
struct RuntimeAccess;
} // namespace detail

struct CpuOptions {
  /// The most threads that a call uses. 0: all that the process may use; 1: only the caller's.
  int threads = 0;
  /// The application's own thread pool, in place of Heddle's. It calls `task` once for each number
  /// from 0 up to `count`, on any threads, and returns when all have returned. Calls of it do not
  /// nest. `threads` then says how many it has, or 0 for one a core.
  std::function<void(int64_t count, const std::function<void(int64_t)> &task)> parallel_for = {};
};

/// What the API of a device knows it by.
struct NativeDevice {
  void *context = nullptr; ///< A `cl_context`.
  void *device = nullptr;  ///< A `cl_device_id`.
};

/// Where kernels run and tensors live. It is cheap to copy, and may be shared between threads.
class HEDDLE_API Device {
public:
  static Device cpu(const CpuOptions & = {},
                    std::source_location = std::source_location::current());

  /// "cpu"; a lesser chip that this one can stand in for, such as "cpu:x86-64-v3"; "check",
  /// which interprets a kernel and reports its bugs; or a GPU, as "cuda:0", "hip:0" or "opencl:0".
  /// Any other name is an Error, and so is a GPU that cannot be used.
  static Device open(std::string_view name, const CpuOptions & = {},
                     std::source_location = std::source_location::current());

  /// A device in the application's own context, which Heddle retains until the process ends. Only
  /// the API "opencl" has such devices. The same handles always give the same device.
  static Device wrap(std::string_view api, const NativeDevice &,
                     std::source_location = std::source_location::current());

  /// "cpu", "check", and each GPU that can be opened.
  static std::vector<Device> available();

  /// The name that `open` takes.
  std::string name() const;
  Target target() const;
  /// How many of the host's threads a call made here and now may use.
  int threads() const;
  /// False if the device may take a subnormal `f32` or `bf16` for zero, as an operand or a result.
  bool keeps_subnormals() const;
  /// The handles that `wrap` takes. They are null if the device's API has no `wrap`.
  NativeDevice native(std::source_location = std::source_location::current()) const;

  /// It serves the kernels of every device that has this one's name.
  Stream create_stream(std::source_location = std::source_location::current()) const;
  /// Borrows the application's `CUstream`, `hipStream_t` or `cl_command_queue`, which must belong
  /// to this GPU's context and outlive the result. Null is the default stream.
  Stream wrap_stream(void *native, std::source_location = std::source_location::current()) const;

private:
  friend struct detail::RuntimeAccess;
  explicit Device(std::shared_ptr<const detail::Driver> driver) : driver_(std::move(driver)) {}

  std::shared_ptr<const detail::Driver> driver_;
};

} // namespace heddle
