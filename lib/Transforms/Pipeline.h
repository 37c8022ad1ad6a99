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
/// Takes any valid function, the output of any pass included, to what the back end needs.
Pipeline pipeline_for(const Target &);

} // namespace heddle::ir
