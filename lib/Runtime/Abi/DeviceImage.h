// What a back end makes of a function's kernels, and a driver loads.
#pragma once

#include "heddle/Support/Location.h"

#include <cstdint>
#include <vector>

namespace heddle::detail {

/// Host code passes each of a kernel's parameters as one 64-bit word.
enum class ParameterKind : uint8_t {
  Scalar,  ///< The kernel gets the word unchanged.
  Address, ///< Points into the device's memory. A driver may turn it into a buffer and an offset.
};

struct DeviceImage {
  struct Kernel {
    std::string symbol;
    std::vector<ParameterKind> parameters;
    /// If true, the kernel has no static shared memory, and may ask for all that the chip allows.
    bool has_dynamic_shared;
    Location location;
  };

  /// Constant data that lives in the device's memory while the image is loaded.
  struct Table {
    /// A parameter that is to get the table's address, whatever the host code passes for it.
    struct Use {
      int64_t kernel, parameter;
    };
    std::string bytes;
    std::vector<Use> uses;
  };

  /// In the back end's code format, which the runtime never reads. Empty if there is no kernel.
  std::string bytes;
  std::vector<Kernel> kernels;
  std::vector<Table> tables;
};

} // namespace heddle::detail
