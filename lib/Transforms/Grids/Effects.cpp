#include "Transforms/Grids/Effects.h"

#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

Effects Effects::of(const Block &block) {
  Effects effects;
  std::unordered_set<Memory> own;
  walk(block, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>()) own.insert(allocate->memory);
    const Memory *memory = accessed_memory(stmt);
    if (!memory || own.contains(*memory)) return;
    const auto *atomic = stmt.as<Atomic>();
    bool writes = stmt.as<Store>() || (atomic && atomic->op != AtomicOp::Load);
    (writes ? effects.writes : effects.reads).insert(*memory);
  });
  return effects;
}

void Effects::add(const Effects &other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
}

bool Effects::conflict_with(const Effects &later) const {
  auto is_written = [&](const Memory &memory) { return writes.contains(memory); };
  auto is_touched = [&](const Memory &m) { return is_written(m) || reads.contains(m); };
  return std::ranges::any_of(later.reads, is_written) ||
         std::ranges::any_of(later.writes, is_touched);
}

} // namespace heddle::ir
