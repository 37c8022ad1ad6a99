#include "Transforms/Gpu/Grids/Nest.h"

#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

Dependents::Dependents(const Exprs &variables, const Block &block) {
  for (const Expr &variable : variables) add(variable);
  std::unordered_set<Memory> memories;
  walk(block, [&](const Stmt &stmt) {
    const Memory *memory = accessed_memory(stmt);
    bool depends = memory && memories.contains(*memory);
    for_each_use(stmt, [&](const Expr &e) { depends = depends || contains(e); });
    if (!depends) return;
    for_each_binding(stmt, [&](const Expr &variable) { add(variable); });
    if (stmt.as<Store>()) memories.insert(*memory);
  });
}

bool Dependents::contains(const Expr &e) {
  if (auto found = known_.find(e); found != known_.end()) return found->second;
  bool depends = contains_any(e.operands());
  return known_[e] = depends;
}

bool Dependents::contains_any(const Exprs &exprs) {
  return std::ranges::any_of(exprs, [&](const Expr &e) { return contains(e); });
}

Nest::Nest(const For &outermost) {
  const ReadWriteSets effects = ReadWriteSets::of(outermost.body);
  auto can_sink = [&](const Stmt &stmt) {
    if (const auto *load = stmt.as<Load>()) return !effects.writes.contains(load->memory);
    return stmt.as<Let>() || stmt.as<Prefetch>();
  };
  auto mark_inside = [&](const Stmt &stmt) {
    for_each_binding(stmt, [&](const Expr &variable) { inside_.add(variable); });
  };

  for (const For *loop = &outermost; loop;) {
    loops.push_back(loop);
    inside_.add(loop->variable);
    Block rest;
    for (const Stmt &stmt : loop->body) {
      bool moves_out = stmt.as<Let>() && is_invariant(stmt.get<Let>().value);
      if (!moves_out) mark_inside(stmt);
      (moves_out ? before : rest).push_back(stmt);
    }
    loop = rest.empty() ? nullptr : rest.back().as<For>();
    if (loop && is_independent(loop->kind) && std::all_of(rest.begin(), rest.end() - 1, can_sink) &&
        !inside_.contains_any({loop->begin, loop->end, loop->step})) {
      rest.pop_back();
      // Every thread would repeat the hint, for what other threads are reading already.
      std::erase_if(rest, [](const Stmt &stmt) { return stmt.as<Prefetch>(); });
    } else {
      loop = nullptr;
    }
    body.insert(body.end(), rest.begin(), rest.end());
  }
  walk(body, mark_inside);
}

} // namespace heddle::ir
