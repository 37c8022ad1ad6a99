// A GPU kernel, compiled for the host.
#pragma once

#include "StandIn/Model.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stand_in {

/// Each shared array has a window of addresses to itself, small enough for AMD's 32-bit pointers.
/// Window 0 is left empty, and window 1 is the dynamic array.
inline constexpr int window_bits = 20, dynamic_window = 1;

struct Kernel {
  std::string name;
  /// Runs one thread. Each parameter lies at the start of a slot.
  void (*entry)(const uint64_t *slots) = nullptr;
  std::vector<uint32_t> parameter_bytes;

  uint64_t least_threads = 1, max_threads = Model::block_threads;
  std::optional<Dim3> required_block;
  /// The size of each static array that it uses, by window.
  std::vector<uint64_t> shared_arrays;
  uint64_t static_shared_bytes = 0, local_bytes = 0;
  /// Whether a thread ever lets another run before it ends.
  bool yields = false;
};

struct Program {
  std::vector<Kernel> kernels;
  std::shared_ptr<void> code;
};

/// Finds the LLVM IR that `image` was made from among the files of HEDDLE_DUMP, and compiles that.
Program load_program(const void *image, const Model &);

} // namespace stand_in
