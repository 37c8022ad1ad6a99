#include "Transforms/Tiles/InnerLoop.h"

#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"

namespace heddle::ir {

std::optional<InnerLoop> InnerLoop::of(const Stmt &stmt) {
  if (const auto *loop = stmt.as<Accumulate>())
    return InnerLoop{loop->variable, loop->begin, loop->end, &loop->body};
  if (const auto *loop = stmt.as<For>(); loop && is_independent(loop->kind))
    return InnerLoop{loop->variable, loop->begin, loop->end, &loop->body};
  return std::nullopt;
}

bool InnerLoop::walks_memory() const {
  int lead = 0;
  Dependents counted({variable});
  for_each_access(*body, [&](const Access &access) {
    if (!access.is_hint() && counted.contains_any(access.indices))
      lead += counted.contains(access.indices.back()) ? 1 : -1;
  });
  return lead > 0;
}

std::optional<size_t> find_shared_reduction(const ForEach &each) {
  if (jumps_in(each.body).any()) return std::nullopt;
  Dependents bound(each.variables);
  std::unordered_set<Memory> cells;
  for (size_t i = 0; i < each.body.size(); ++i) {
    const Stmt &stmt = each.body[i];
    if (std::optional<InnerLoop> loop = InnerLoop::of(stmt)) {
      const auto *plain = stmt.as<For>();
      bool reduces = !plain || (!plain->reductions.empty() && constant_int(plain->step) == 1);
      bool is_even = constant_int(loop->begin) == 0 && !bound.contains(loop->end);
      return reduces && is_even ? std::optional(i) : std::nullopt;
    }
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      cells.insert(allocate->memory);
    else if (stmt.as<Store>() ? !cells.contains(stmt.get<Store>().memory)
                              : !stmt.as<Let>() && !stmt.as<Load>() && !only_checks_bounds(stmt))
      break;
    bound.add_bindings(stmt);
  }
  return std::nullopt;
}

} // namespace heddle::ir
