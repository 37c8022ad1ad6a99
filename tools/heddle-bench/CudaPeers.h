// The contenders that go straight to the CUDA driver.
#pragma once

#include "Library.h"
#include "heddle/Runtime/Device.h"

#include <optional>

namespace heddle::bench {

/// Makes the primary context of "cuda:0" current while it lives.
class CudaPeers {
public:
  /// `image` is peers/kernels.cu, compiled, if nvcc is at hand. All work goes to `stream`.
  CudaPeers(const std::optional<std::string> &image, const Stream &stream);
  CudaPeers(const CudaPeers &) = delete;
  ~CudaPeers();

  struct Grid {
    int64_t x, y = 1;
  };
  static constexpr unsigned block_threads = 256;

  /// Null if nvcc is absent.
  void *kernel(const char *name) const;

  /// The arguments must have the very types of the kernel's parameters.
  template <class... Args> void launch(void *kernel, Grid grid, Args... args) const {
    void *pointers[] = {static_cast<void *>(&args)...};
    Library::require_success("cuLaunchKernel", launch_(kernel, grid.x, grid.y, 1, block_threads, 1,
                                                       1, 0, stream_, pointers, nullptr));
  }

  void copy(void *to, const void *from, size_t bytes) const;
  void fill(void *memory, uint8_t byte, size_t bytes) const;

private:
  using Launch = int(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void *, void **, void **);

  Library driver_{"libcuda.so.1"};
  Launch *launch_; ///< Looked up once, since its calls are timed.
  void *stream_, *module_ = nullptr;
};

} // namespace heddle::bench
