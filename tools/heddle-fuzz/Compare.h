// Holds each way of running a case to the interpreter.
#pragma once

#include "Backends/Backend.h"
#include "Case.h"
#include "Coverage.h"

#include <functional>

namespace heddle::fuzz {

struct Setup {
  /// Only a name, since a GPU's driver that is open does not survive a fork.
  std::string device = "cpu";
  /// Passes run for these too, and so does code if this machine can stand in for them.
  std::vector<Target> targets;
  /// Whether to try the case's own chip too.
  bool tries_variant = false;
  /// Tests plant faults here.
  std::function<ir::Pipeline(const Target &)> pipeline_for = codegen::pipeline_for;
  Kernels kernels = Kernels::Loops; ///< Which to generate.
  BadIndices bad_indices = BadIndices::None;
};

/// Told of each stage as it begins, such as "the pass unroll". False skips it, if others can do
/// without it.
using StageObserver = std::function<bool(const std::string &stage)>;

/// The stage that holds the function to `unfolded`.
inline constexpr const char *folding_stage = "the builder's folding";

/// Throws an Error at the first difference or refusal.
void compare(const Case &, const Setup &, Coverage &, const StageObserver &);

} // namespace heddle::fuzz
