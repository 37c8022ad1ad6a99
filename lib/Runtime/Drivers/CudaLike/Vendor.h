// What CUDA's Driver API and HIP have in common. Both are loaded at run time, and declared here
// without their headers: Cuda.def and Hip.def give each member its symbol or value.
#pragma once

#include "Runtime/Drivers/Library.h"
#include "Target/Families.h"

namespace heddle::detail {

class GpuScope;

/// A context, stream, event, module, function or device address.
using GpuHandle = void *;

/// What a call to the driver gave.
struct [[nodiscard]] Status {
  const char *call = nullptr;
  int code = 0;

  bool failed() const { return code != 0; }
};

/// A function that returns an error code.
template <class... Parameters> struct DriverCall : Symbol<int, Parameters...> {
  Status operator()(Parameters... arguments) const {
    Status status{this->name, Symbol<int, Parameters...>::operator()(arguments...)};
    if (status.failed() && clear_error.address) clear_error();
    return status;
  }

  Symbol<int> clear_error; ///< If the driver keeps a failure for the thread, this removes it.
};

/// An action for `Gpu::release`. Releasing fails only on a failed device, whose next use says so.
inline auto releasing(const DriverCall<GpuHandle> &call) {
  return [&call](GpuHandle handle) { (void)call(handle); };
}

class Vendor {
public:
  virtual ~Vendor() = default;

  /// "cuInit failed with CUDA_ERROR_NO_DEVICE (no CUDA-capable device is detected)"
  std::string describe(Status) const;
  /// These throw if the call failed: the first while a device is being opened, the second later.
  void check(Status) const;
  void check(const GpuScope &, Status) const;

  /// The named chip whose code the device runs. Throws Unavailable if there is none.
  virtual const Chip &chip_of(int device) const = 0;

  /// What `enter` makes current. It lasts as long as the process.
  virtual Status open_context(GpuHandle *context, int device) const = 0;
  /// The two nest. `leave` makes current again what was so before `enter`.
  virtual Status enter(GpuHandle context, int device, int *previous) const = 0;
  virtual Status leave(int device, int previous) const = 0;

  // The rest need the device to be current.

  virtual Status owns_stream(bool *result, GpuHandle stream, GpuHandle context,
                             int device) const = 0;
  /// `log` gets what the driver has to say of a bad image.
  virtual Status load_module(GpuHandle *module, const std::string &image,
                             std::string *log) const = 0;
  virtual Status allow_dynamic_shared(GpuHandle function, int bytes) const = 0;

  DriverCall<unsigned> init;
  DriverCall<int *> device_count;
  DriverCall<int *, int> device_at;
  DriverCall<int *, int, int> device_attribute;
  DriverCall<int *> exchange_capture_mode;

  DriverCall<GpuHandle *, size_t> allocate;
  DriverCall<GpuHandle> free;
  DriverCall<void **, size_t, unsigned> allocate_pinned;
  DriverCall<void *> free_pinned;
  DriverCall<void *, int, const void *> pointer_attribute;
  DriverCall<GpuHandle, unsigned char, size_t, GpuHandle> fill;
  DriverCall<void *, const void *, size_t, GpuHandle> upload, download, copy;

  DriverCall<GpuHandle *, unsigned> create_stream, create_event;
  DriverCall<GpuHandle> destroy_stream, synchronize_stream;
  DriverCall<GpuHandle, GpuHandle, unsigned> wait_for_event;
  DriverCall<GpuHandle, int *> capture_status;
  DriverCall<GpuHandle> destroy_event, query_event, synchronize_event;
  DriverCall<GpuHandle, GpuHandle> record_event;
  DriverCall<float *, GpuHandle, GpuHandle> elapsed_milliseconds;

  DriverCall<GpuHandle> unload_module;
  DriverCall<GpuHandle *, GpuHandle, const char *> find_function;
  DriverCall<GpuHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
             GpuHandle, void **, void **>
      launch;

  // Error codes.
  int invalid_value = 0, out_of_memory = 0, not_ready = 0;
  // Attributes of a device, and of a pointer.
  int max_blocks_x = 0, max_blocks_y = 0, max_blocks_z = 0;
  int max_threads_x = 0, max_threads_y = 0, max_threads_z = 0;
  int max_threads = 0, max_shared = 0, pointer_device = 0;
  // Flags and modes.
  int portable = 0, coherent = 0, blocking_stream = 0, timed_event = 0, untimed_event = 0;
  int relaxed_capture = 0, not_capturing = 0;
  // Pointers with a meaning of their own.
  int per_thread_stream = 0, parameters_follow = 0, size_follows = 0, end_of_list = 0;

private:
  /// The name and the description of a code. Either may be null.
  virtual std::pair<const char *, const char *> error_texts(int code) const = 0;
};

} // namespace heddle::detail
