// Chooses the layouts of a launch's fragments and tile operations.
#pragma once

#include "Transforms/Pass.h"
#include "Transforms/Tiles/Planner.h"

namespace heddle::ir {

/// A fragment that cannot stay in registers gets no layout, and a remark that says why.
LaunchLayouts infer_layouts(const Launch &, Ranges &, PassContext &);

} // namespace heddle::ir
