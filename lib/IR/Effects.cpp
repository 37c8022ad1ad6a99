#include "IR/Effects.h"

#include "IR/Fields.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

// What each kind of statement does, beyond the accesses that its fields show. There is no default.
constexpr Effects beyond_accesses(const Let &) { return {}; }
constexpr Effects beyond_accesses(const Load &) { return {}; }
constexpr Effects beyond_accesses(const Store &) { return {}; }
constexpr Effects beyond_accesses(const Allocate &) { return {}; }
constexpr Effects beyond_accesses(const Prefetch &) { return {}; }
constexpr Effects beyond_accesses(const If &) { return {}; }
constexpr Effects beyond_accesses(const For &) { return {}; }
constexpr Effects beyond_accesses(const While &) { return {}; }
constexpr Effects beyond_accesses(const Break &) { return {}; }
constexpr Effects beyond_accesses(const Continue &) { return {}; }
constexpr Effects beyond_accesses(const Scoped &) { return {}; }
constexpr Effects beyond_accesses(const Task &) { return {}; }
constexpr Effects beyond_accesses(const Launch &) { return {}; }
constexpr Effects beyond_accesses(const Barrier &) { return {.convergent = true, .barrier = true}; }
constexpr Effects beyond_accesses(const Atomic &) { return {}; }
constexpr Effects beyond_accesses(const Warp &) { return {.convergent = true}; }
constexpr Effects beyond_accesses(const Require &) { return {.may_fail = true}; }
constexpr Effects beyond_accesses(const ForEach &) { return {.convergent = true, .barrier = true}; }
constexpr Effects beyond_accesses(const Accumulate &) { return {}; }
constexpr Effects beyond_accesses(const WideAccess &) { return {}; }
constexpr Effects beyond_accesses(const Exit &) { return {.may_fail = true}; }
// A host function may throw.
constexpr Effects beyond_accesses(const CallOut &) { return {.may_fail = true, .external = true}; }

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a FieldVisitor works by hiding.
Expr mask_of(const Stmt &stmt) {
  struct Visitor : FieldVisitor {
    Expr found;
    void mask(const Expr &e) { found = e; }
  } visitor;
  visit_fields(stmt, visitor);
  return visitor.found;
}

} // namespace

void for_each_access(const Stmt &stmt, const AccessAction &action) {
  struct Visitor : FieldVisitor {
    const Stmt &stmt;
    const AccessAction &action;
    void access(AccessMode mode, const Memory &memory, const Exprs &indices) {
      action({mode, memory, indices, mask_of(stmt)});
    }
  };
  visit_fields(stmt, Visitor{{}, stmt, action});
}

void for_each_access(const Block &block, const AccessAction &action) {
  walk(block, [&](const Stmt &stmt) { for_each_access(stmt, action); });
}

bool any_access(const Stmt &stmt, const std::function<bool(const Access &)> &test) {
  bool found = false;
  for_each_access(stmt, [&](const Access &access) { found = found || test(access); });
  return found;
}

bool any_access(const Block &block, const std::function<bool(const Access &)> &test) {
  return any_stmt(block, [&](const Stmt &stmt) { return any_access(stmt, test); });
}

Effects &Effects::operator|=(const Effects &other) {
  reads |= other.reads;
  writes |= other.writes;
  atomic |= other.atomic;
  may_fail |= other.may_fail;
  external |= other.external;
  convergent |= other.convergent;
  barrier |= other.barrier;
  return *this;
}

Effects effects(const Stmt &stmt) {
  struct Visitor : FieldVisitor {
    Effects all;
    void access(AccessMode mode, const Memory &memory, const Exprs &indices) {
      Access access{mode, memory, indices};
      all |= {.reads = access.reads(), .writes = access.writes(), .atomic = access.is_atomic()};
    }
  } visitor{{}, dispatch(stmt, [](const auto &node) { return beyond_accesses(node); })};
  visit_fields(stmt, visitor);
  return visitor.all;
}
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

Effects effects(const Block &block) {
  Effects all;
  walk(block, [&](const Stmt &stmt) { all |= effects(stmt); });
  return all;
}

ReadWriteSets ReadWriteSets::of(const Block &block) {
  ReadWriteSets sets;
  std::unordered_set<Memory> own;
  walk(block, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>()) own.insert(allocate->memory);
    for_each_access(stmt, [&](const Access &access) {
      if (!own.contains(access.memory))
        (access.writes() ? sets.writes : sets.reads).insert(access.memory);
    });
  });
  return sets;
}

void ReadWriteSets::add(const ReadWriteSets &other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
}

bool ReadWriteSets::conflict_with(const ReadWriteSets &later) const {
  auto is_written = [&](const Memory &memory) { return writes.contains(memory); };
  auto is_touched = [&](const Memory &m) { return is_written(m) || reads.contains(m); };
  return std::ranges::any_of(later.reads, is_written) ||
         std::ranges::any_of(later.writes, is_touched);
}

} // namespace heddle::ir
