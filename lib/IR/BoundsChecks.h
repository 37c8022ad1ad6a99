// Recognising the code that check-bounds adds. It writes nothing, and a call that it fails leaves
// unspecified outputs, so passes may move it more freely than an author's `require`.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

inline bool is_bounds_check(const Stmt &stmt) {
  return stmt.as<Require>() && stmt.get<Require>().is_bounds_check;
}

/// True for a bounds check, and for a branch or a loop that holds only those and Lets.
bool only_checks_bounds(const Stmt &);

/// True for a `require`, a `print` or a `call_host` that is not a bounds check.
bool has_ordered_effect(const Stmt &);

} // namespace heddle::ir
