#include "IR/Walk.h"

#include "IR/Fields.h"
#include "IR/Make.h"
#include "Support/Safepoint.h"

namespace heddle::ir {

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a FieldVisitor works by hiding.
void for_each_use(const Stmt &stmt, const ExprAction &action) {
  struct Visitor : FieldVisitor {
    const ExprAction &action;
    void use(const Expr &e) {
      if (e) action(e);
    }
  };
  visit_fields(stmt, Visitor{{}, action});
}

void for_each_binding(const Stmt &stmt, const ExprAction &action) {
  struct Visitor : FieldVisitor {
    const ExprAction &action;
    void bind(const Expr &variable) {
      if (variable) action(variable);
    }
  };
  visit_fields(stmt, Visitor{{}, action});
}

void for_each_block(const Stmt &stmt, const BlockAction &action) {
  struct Visitor : FieldVisitor {
    const BlockAction &action;
    void block(const Block &block) { action(block); }
  };
  visit_fields(stmt, Visitor{{}, action});
}
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

std::span<const Reduction> reductions_of(const Stmt &stmt) {
  if (const auto *loop = stmt.as<For>()) return loop->reductions;
  if (const auto *loop = stmt.as<Accumulate>()) return loop->reductions;
  return {};
}

void walk(const Block &block, const std::function<void(const Stmt &)> &action) {
  for (const Stmt &stmt : block) {
    safepoint();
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
  bool skips_last = paths_ == Paths::Usual && e.is(Op::Select) && e[0].is(Op::Likely);
  for (size_t i = 0; i + skips_last < e.operands().size(); ++i) visit(e.operands()[i]);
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
    for_each_access(stmt, [&](const Access &access) { use_memory(access.memory); });
    for (const Reduction &reduction : reductions_of(stmt)) use_memory(reduction.cell);
  });
  return free;
}

} // namespace heddle::ir
