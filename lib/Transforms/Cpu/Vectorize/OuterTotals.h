// Finds the reductions whose total only becomes a term of the loop around them, as in a sum over
// rows and columns. Their lanes can stay apart until that loop ends.
#pragma once

#include "IR/Nodes.h"

#include <optional>

namespace heddle::ir {

/// `inner` is a loop in the body of `outer`, and leaves a total in the cell of each reduction.
/// Gives the scalars from outside `outer` that those totals are combined into. Absent if a total
/// has another use, or if the order of its terms matters.
std::optional<std::vector<Reduction>> outer_totals(const Stmt &outer, const Stmt &inner,
                                                   const std::vector<Reduction> &);

} // namespace heddle::ir
