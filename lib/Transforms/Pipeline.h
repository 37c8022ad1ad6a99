// The pass table, the pipeline of each target, and the runner.
#pragma once

#include "Transforms/Pass.h"

#include <functional>
#include <span>

namespace heddle::ir {

struct Pass {
  std::string_view name;
  std::string_view summary;
  Function (*run)(const Function &, PassContext &);
  /// Else the runner lowers them first.
  bool takes_tiles = false;
};

using Pipeline = std::vector<const Pass *>;

std::span<const Pass> all_passes();
/// "simplify,unroll". An unknown name is an Error.
Pipeline parse_pipeline(std::string_view comma_separated);
/// Takes any valid function, the output of any pass included, to what the back end needs.
Pipeline pipeline_for(const Target &);

/// Sees each pass's output, once it is verified, and the time that the pass took.
using PassObserver = std::function<void(const Pass &, const Function &, double seconds)>;

Function run_pipeline(Function, const Pipeline &, PassContext &, const PassObserver & = {});

} // namespace heddle::ir
