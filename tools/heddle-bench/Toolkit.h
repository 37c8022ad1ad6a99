// The CUDA toolkit's compilers. None of them needs a GPU, and the build needs none of them.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace heddle::bench {

/// What `ptxas -v` says of a kernel.
struct Resources {
  int registers = 0, spilled_bytes = 0, local_bytes = 0;
};

/// Each function gives nothing if its tool is absent. A chip is named as "sm_90".
struct Toolkit {
  /// The programs' names or paths.
  std::string nvcc = "nvcc", ptxas = "ptxas";

  /// peers/kernels.cu under `nvcc -O3`, in the `form` "ptx" or "cubin".
  std::optional<std::string> compile_peers(const std::string &chip, const std::string &form) const;
  /// Of each kernel in the PTX, by name.
  std::optional<std::map<std::string, Resources>> resources(const std::string &chip,
                                                            const std::string &ptx) const;
};

/// The PTX of that file's `add`.
std::optional<std::string> add_by_nvrtc(const std::string &chip);

} // namespace heddle::bench
