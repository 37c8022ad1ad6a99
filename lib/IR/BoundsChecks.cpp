#include "IR/BoundsChecks.h"

#include "IR/Effects.h"
#include "IR/Walk.h"

namespace heddle::ir {

bool only_checks_bounds(const Stmt &stmt) {
  auto is_other = [](const Stmt &inner) {
    return !is_bounds_check(inner) && !inner.as<Let>() && !inner.as<If>() && !inner.as<For>();
  };
  return !any_stmt({stmt}, is_other) && any_stmt({stmt}, is_bounds_check);
}

bool has_ordered_effect(const Stmt &stmt) {
  return has_side_effects(stmt) && !is_bounds_check(stmt);
}

} // namespace heddle::ir
