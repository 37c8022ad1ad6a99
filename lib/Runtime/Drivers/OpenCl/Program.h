// Building an image, which is OpenCL C.
#pragma once

#include "Runtime/Drivers/OpenCl/Device.h"

namespace heddle::detail::cl {

/// What each of a LoadedImage's `functions` points to.
struct LoadedKernel {
  Resource handle;
  bool packs_words, polls;
  int64_t static_shared_bytes;
  int64_t max_threads; ///< Its use of registers may make this less than the device's limit.
  std::mutex mutex;    ///< A kernel's arguments are its state, so they are set under this.

  /// Refuses a block that the device cannot hold.
  void check_block(const GpuScope &, const Device &, const Location &, int64_t threads,
                   int64_t dynamic_shared_bytes) const;
};

LoadedImage load_program(const GpuScope &, const Device &, const DeviceImage &,
                         const DriverCache *);

} // namespace heddle::detail::cl
