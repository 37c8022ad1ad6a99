#include "IR/Walk.h"

#include "IR/Make.h"

namespace heddle::ir {

void for_each_use(const Stmt &stmt, const std::function<void(const Expr &)> &action) {
  auto each = [&](const Exprs &exprs) {
    for (const Expr &e : exprs) action(e);
  };
  auto those_present = [&](const auto &...exprs) { ((exprs ? action(exprs) : void()), ...); };
  switch (stmt.kind()) {
  case StmtKind::Let: return action(stmt.get<Let>().value);
  case StmtKind::Load: {
    const Load &load = stmt.get<Load>();
    each(load.indices);
    return those_present(load.mask);
  }
  case StmtKind::Store: {
    const Store &store = stmt.get<Store>();
    each(store.indices);
    return those_present(store.value, store.mask);
  }
  case StmtKind::Allocate: return each(stmt.get<Allocate>().extents);
  case StmtKind::Prefetch:
    each(stmt.get<Prefetch>().origin);
    return each(stmt.get<Prefetch>().shape);
  case StmtKind::If: return action(stmt.get<If>().condition);
  case StmtKind::For: {
    const For &loop = stmt.get<For>();
    return each({loop.begin, loop.end, loop.step});
  }
  case StmtKind::Task: return each({stmt.get<Task>().count, stmt.get<Task>().grain});
  case StmtKind::Launch:
    for (const Expr &extent : stmt.get<Launch>().extents) action(extent);
    return;
  case StmtKind::Barrier: return those_present(stmt.get<Barrier>().vote);
  case StmtKind::Atomic: {
    const Atomic &atomic = stmt.get<Atomic>();
    each(atomic.indices);
    return those_present(atomic.value, atomic.expected, atomic.mask);
  }
  case StmtKind::Warp: {
    const Warp &warp = stmt.get<Warp>();
    return those_present(warp.value, warp.operand, warp.mask);
  }
  case StmtKind::Require:
    action(stmt.get<Require>().condition);
    return each(stmt.get<Require>().values);
  case StmtKind::CallOut: return each(stmt.get<CallOut>().values);
  case StmtKind::ForEach: return each(stmt.get<ForEach>().extents);
  case StmtKind::Accumulate:
    return each({stmt.get<Accumulate>().begin, stmt.get<Accumulate>().end});
  case StmtKind::While:
  case StmtKind::Break:
  case StmtKind::Continue:
  case StmtKind::Scoped: return;
  }
}

void for_each_binding(const Stmt &stmt, const std::function<void(const Expr &)> &action) {
  switch (stmt.kind()) {
  case StmtKind::Let: return action(stmt.get<Let>().variable);
  case StmtKind::Load: return action(stmt.get<Load>().variable);
  case StmtKind::For: return action(stmt.get<For>().variable);
  case StmtKind::Task: action(stmt.get<Task>().first); return action(stmt.get<Task>().last);
  case StmtKind::Launch:
    for (const Expr &variable : stmt.get<Launch>().variables) action(variable);
    return action(stmt.get<Launch>().thread);
  case StmtKind::Barrier:
    if (const Expr &variable = stmt.get<Barrier>().variable) action(variable);
    return;
  case StmtKind::Atomic:
    if (const Expr &variable = stmt.get<Atomic>().variable) action(variable);
    return;
  case StmtKind::CallOut:
    if (const Expr &variable = stmt.get<CallOut>().variable) action(variable);
    return;
  case StmtKind::Warp: return action(stmt.get<Warp>().variable);
  case StmtKind::ForEach:
    for (const Expr &variable : stmt.get<ForEach>().variables) action(variable);
    return;
  case StmtKind::Accumulate: return action(stmt.get<Accumulate>().variable);
  case StmtKind::Require:
  case StmtKind::Store:
  case StmtKind::Allocate:
  case StmtKind::Prefetch:
  case StmtKind::If:
  case StmtKind::While:
  case StmtKind::Break:
  case StmtKind::Continue:
  case StmtKind::Scoped: return;
  }
}

void for_each_block(const Stmt &stmt, const std::function<void(const Block &)> &action) {
  switch (stmt.kind()) {
  case StmtKind::If: action(stmt.get<If>().then_body); return action(stmt.get<If>().else_body);
  case StmtKind::For: return action(stmt.get<For>().body);
  case StmtKind::While: return action(stmt.get<While>().body);
  case StmtKind::Scoped: return action(stmt.get<Scoped>().body);
  case StmtKind::Task: return action(stmt.get<Task>().body);
  case StmtKind::Launch: return action(stmt.get<Launch>().body);
  case StmtKind::ForEach: return action(stmt.get<ForEach>().body);
  case StmtKind::Accumulate:
    action(stmt.get<Accumulate>().body);
    return action(stmt.get<Accumulate>().combine);
  case StmtKind::Barrier:
  case StmtKind::Atomic:
  case StmtKind::Warp:
  case StmtKind::Require:
  case StmtKind::CallOut:
  case StmtKind::Let:
  case StmtKind::Load:
  case StmtKind::Store:
  case StmtKind::Allocate:
  case StmtKind::Prefetch:
  case StmtKind::Break:
  case StmtKind::Continue: return;
  }
}

std::span<const Reduction> reductions_of(const Stmt &stmt) {
  if (const auto *loop = stmt.as<For>()) return loop->reductions;
  if (const auto *loop = stmt.as<Accumulate>()) return loop->reductions;
  return {};
}

const Memory *accessed_memory(const Stmt &stmt) {
  if (const auto *load = stmt.as<Load>()) return &load->memory;
  if (const auto *store = stmt.as<Store>()) return &store->memory;
  if (const auto *atomic = stmt.as<Atomic>()) return &atomic->memory;
  if (const auto *prefetch = stmt.as<Prefetch>()) return &prefetch->memory;
  return nullptr;
}

const Exprs *accessed_indices(const Stmt &stmt) {
  if (const auto *load = stmt.as<Load>()) return &load->indices;
  if (const auto *store = stmt.as<Store>()) return &store->indices;
  if (const auto *atomic = stmt.as<Atomic>()) return &atomic->indices;
  return nullptr;
}

void walk(const Block &block, const std::function<void(const Stmt &)> &action) {
  for (const Stmt &stmt : block) {
    action(stmt);
    for_each_block(stmt, [&](const Block &inner) { walk(inner, action); });
  }
}

bool any_stmt(const Block &block, const std::function<bool(const Stmt &)> &test) {
  for (const Stmt &stmt : block) {
    bool found = test(stmt);
    for_each_block(stmt, [&](const Block &inner) { found = found || any_stmt(inner, test); });
    if (found) return true;
  }
  return false;
}

void ExprWalker::visit(const Expr &e) {
  if (!seen_.insert(e).second) return;
  for (const Expr &operand : e.operands()) visit(operand);
  action_(e);
}

void ExprWalker::visit(const Block &block) {
  walk(block, [&](const Stmt &stmt) { for_each_use(stmt, [&](const Expr &e) { visit(e); }); });
}

FreeSymbols free_symbols(const Block &block) {
  FreeSymbols free;
  std::unordered_set<Expr> bound;
  std::unordered_set<Memory> known;
  ExprWalker uses([&](const Expr &e) {
    if (is_variable(e) && !bound.contains(e)) free.variables.push_back(e);
  });
  auto use_memory = [&](const Memory &memory) {
    if (known.insert(memory).second) free.memories.push_back(memory);
  };
  walk(block, [&](const Stmt &stmt) {
    for_each_use(stmt, [&](const Expr &e) { uses.visit(e); });
    for_each_binding(stmt, [&](const Expr &variable) { bound.insert(variable); });
    if (const auto *allocate = stmt.as<Allocate>()) known.insert(allocate->memory);
    if (const Memory *memory = accessed_memory(stmt)) use_memory(*memory);
    for (const Reduction &reduction : reductions_of(stmt)) use_memory(reduction.cell);
  });
  return free;
}

} // namespace heddle::ir
