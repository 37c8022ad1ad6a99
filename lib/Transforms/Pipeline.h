// The pass table, and the standard pipelines.
#pragma once

#include "Transforms/Properties.h"

#include <span>

namespace heddle::ir {

struct Pass {
  std::string_view name;
  std::string_view summary;
  Function (*run)(const Function &, PassContext &);
  /// The pass is skipped, and so needs nothing, unless some statement passes this test. Null for a
  /// pass that always runs.
  bool (*works_on)(const Stmt &) = nullptr;
  Properties needs;
  Properties gives;
  /// A property that is not listed here survives the pass.
  Properties breaks;
};

using Pipeline = std::vector<const Pass *>;

std::span<const Pass> all_passes();
/// "simplify,unroll". An unknown name is an Error.
Pipeline parse_pipeline(std::string_view comma_separated);

/// The standard pipelines, which a back end may use as its own. Each takes any valid function, the
/// output of any pass included.
Pipeline cpu_pipeline();
Pipeline gpu_pipeline();

} // namespace heddle::ir
