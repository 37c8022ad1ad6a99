// From a Function to code.
#pragma once

#include "heddle/IR/Function.h"
#include "heddle/Runtime/Device.h"
#include "heddle/Runtime/Kernel.h"

#include <functional>
#include <stop_token>

namespace heddle {

/// New members go last, because designated initialisers fix the order.
struct CompileOptions {
  /// Fuses a product into the sum or difference that is its only use, with one rounding.
  bool contract = true;
  /// Allows float arithmetic to be reordered, and reciprocals to stand for divisions.
  bool fast_math = false;
  /// Adds the barriers that keep shared memory in lockstep. If false, only the author's remain.
  bool insert_barriers = true;
  /// The lanes of a warp on the CPU and on `check`: 32 or 64.
  int cpu_warp_size = 32;
  /// Gives gdb the kernel's name and your C++ lines, and perf its name. The code stays optimised.
  bool debug_info = false;
  /// Where compiled code is kept between processes. If empty, HEDDLE_CACHE_DIR; without that,
  /// nowhere.
  std::filesystem::path cache_dir = {};
  /// Sees the function after each pass, on the compiling thread. The cache is then left out.
  std::function<void(std::string_view pass, const Function &)> on_pass = {};
  /// Makes an access out of bounds fail the call. If false, such an access is undefined.
  bool bounds_checks = true;
  /// A request to stop makes the compile throw Cancelled, and leave nothing in the cache.
  std::stop_token stop = {};
};

/// Any number of threads may compile at once.
HEDDLE_API Kernel compile(const Function &, const Device &, const CompileOptions & = {});

/// For any target, whether or not this machine can run it.
HEDDLE_API Artifact compile_for(const Function &, const Target &, const CompileOptions & = {});

/// Runs the passes that a list such as "simplify,unroll" names. `heddle-opt --list-passes` shows
/// all.
HEDDLE_API Function run_passes(const Function &, std::string_view comma_separated, const Target &);

} // namespace heddle
