#include "Transforms/Gpu/Grids/Nest.h"

#include "IR/BoundsChecks.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

Nest::Nest(const For &outermost) {
  const ReadWriteSets effects = ReadWriteSets::of(outermost.body);
  auto can_sink = [&](const Stmt &stmt) {
    if (const auto *load = stmt.as<Load>()) return !effects.writes.contains(load->memory);
    return stmt.as<Let>() || stmt.as<Prefetch>() || only_checks_bounds(stmt);
  };

  for (const For *loop = &outermost; loop;) {
    loops.push_back(loop);
    inside_.add(loop->variable);
    Block rest;
    for (const Stmt &stmt : loop->body) {
      bool moves_out = stmt.as<Let>() && is_invariant(stmt.get<Let>().value);
      if (!moves_out) inside_.add_bindings(stmt);
      (moves_out ? before : rest).push_back(stmt);
    }
    loop = rest.empty() ? nullptr : rest.back().as<For>();
    if (loop && is_independent(loop->kind) && std::all_of(rest.begin(), rest.end() - 1, can_sink) &&
        !inside_.contains_any({loop->begin, loop->end, loop->step})) {
      rest.pop_back();
      has_checks_between_loops |= any_stmt(rest, is_bounds_check);
      // Drop the prefetches: every thread would repeat them, for data that other threads are
      // reading already.
      std::erase_if(rest, [](const Stmt &stmt) { return stmt.as<Prefetch>(); });
    } else {
      loop = nullptr;
    }
    body.insert(body.end(), rest.begin(), rest.end());
  }
  inside_.add_bindings_in(body);
}

Block Nest::outer_part(const Location &at) const {
  Block nest;
  for (size_t i = loops.size() - 1; i-- > 0;) {
    const For &loop = *loops[i];
    Block code = loop.body;
    std::erase_if(code, [&](const Stmt &stmt) { return stmt.as<For>() == loops[i + 1]; });
    code.insert(code.end(), nest.begin(), nest.end());
    nest = {Stmt(
        For{loop.variable, loop.begin, loop.end, loop.step, loop.kind, {}, std::move(code)}, at)};
  }
  return clone(nest);
}

} // namespace heddle::ir
