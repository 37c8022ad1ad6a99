#include "Transforms/Tiles/InnerLoop.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool uses_any(const Expr &e, const std::unordered_set<Expr> &variables) {
  bool found = false;
  ExprWalker([&](const Expr &part) { found |= variables.contains(part); }).visit(e);
  return found;
}

} // namespace

std::optional<InnerLoop> InnerLoop::of(const Stmt &stmt) {
  if (const auto *loop = stmt.as<Accumulate>())
    return InnerLoop{loop->variable, loop->begin, loop->end, &loop->body};
  if (const auto *loop = stmt.as<For>(); loop && is_independent(loop->kind))
    return InnerLoop{loop->variable, loop->begin, loop->end, &loop->body};
  return std::nullopt;
}

bool InnerLoop::walks_memory() const {
  int lead = 0;
  auto counts = [&](const Expr &index) { return uses_any(index, {variable}); };
  walk(*body, [&](const Stmt &stmt) {
    const Exprs *indices = accessed_indices(stmt);
    if (indices && std::ranges::any_of(*indices, counts)) lead += counts(indices->back()) ? 1 : -1;
  });
  return lead > 0;
}

std::optional<size_t> find_shared_reduction(const ForEach &each) {
  if (jumps_in(each.body).any()) return std::nullopt;
  std::unordered_set<Expr> bound(each.variables.begin(), each.variables.end());
  std::unordered_set<Memory> cells;
  for (size_t i = 0; i < each.body.size(); ++i) {
    const Stmt &stmt = each.body[i];
    if (std::optional<InnerLoop> loop = InnerLoop::of(stmt)) {
      const auto *plain = stmt.as<For>();
      bool reduces = !plain || (!plain->reductions.empty() && constant_int(plain->step) == 1);
      bool is_even = constant_int(loop->begin) == 0 && !uses_any(loop->end, bound);
      return reduces && is_even ? std::optional(i) : std::nullopt;
    }
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      cells.insert(allocate->memory);
    else if (stmt.as<Store>() ? !cells.contains(stmt.get<Store>().memory)
                              : !stmt.as<Let>() && !stmt.as<Load>())
      break;
    for_each_binding(stmt, [&](const Expr &variable) { bound.insert(variable); });
  }
  return std::nullopt;
}

} // namespace heddle::ir
