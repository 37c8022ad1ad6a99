// Finding a Reducer whose result depends on the order of its terms.
#pragma once

#include "IR/Nodes.h"

namespace heddle::interpreter {

/// Makes each Accumulate also combine its values in other orders, and fail if that matters. Only
/// `plain_meaning` can take the result, which is not valid IR.
ir::Block with_combiners_checked(const ir::Block &);

} // namespace heddle::interpreter
