#include "Transforms/Cpu/Vectorize/OpenLoops.h"

#include "Analysis/Cost.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/OuterTotals.h"

#include <algorithm>

namespace heddle::ir {

void OpenLoops::declare(const Allocate &allocate) {
  if (is_cell(allocate)) cells_.insert(allocate.memory);
}

Block OpenLoops::leave(Block code) {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  if (level.is_long)
    code = {Stmt(If{level.is_long, std::move(code), level.if_short}, level.loop.location())};
  code.insert(code.begin(), level.before.begin(), level.before.end());
  code.insert(code.end(), level.after.begin(), level.after.end());
  return code;
}

std::optional<KeptLanes> OpenLoops::keep_lanes() {
  std::optional<KeptLanes> kept;
  // Other memory would be written even if the nest runs no iteration.
  auto is_in_cell = [&](const Reduction &each) { return cells_.contains(each.cell); };
  for (auto inner = levels_.rbegin(), outer = inner + 1; outer != levels_.rend(); inner = outer++) {
    auto totals = outer_totals(outer->loop, inner->loop,
                               kept ? kept->totals : inner->loop.get<For>().reductions);
    if (!totals || !std::ranges::all_of(*totals, is_in_cell)) break;
    kept = {*std::move(totals), &outer->before, &outer->after};
  }
  return kept;
}

bool OpenLoops::settles(const Expr &count) const {
  constexpr size_t max_copied_statements = 32;
  constexpr int64_t max_copied_cost = 64;
  const auto *outer = depth() > 1 ? levels_.end()[-2].loop.as<For>() : nullptr;
  if (!outer || outer->kind != Loop::Serial || outer->body.size() > max_copied_statements)
    return false;
  Block others = outer->body;
  if (std::erase(others, levels_.back().loop) != 1 || any_stmt(others, is_loop) ||
      cost_of(others) > max_copied_cost)
    return false;
  Dependents changing({outer->variable});
  changing.add_bindings_in(others);
  return !changing.contains(count);
}

void OpenLoops::copy_for_short(const Expr &count, int64_t most) {
  const Stmt &inner = levels_.back().loop;
  Level &outer = levels_.end()[-2];
  Block body = outer.loop.get<For>().body;
  std::ranges::replace(body, inner,
                       Stmt(scalar_copy(inner.get<For>(), count, most), inner.location()));
  outer.is_long = lt(most, count);
  outer.if_short = clone({with_blocks(outer.loop, {std::move(body)})});
}

} // namespace heddle::ir
