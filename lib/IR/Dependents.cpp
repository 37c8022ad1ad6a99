#include "IR/Dependents.h"

#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

Dependents::Dependents(const Exprs &variables, const Block &block) {
  for (const Expr &variable : variables) add(variable);
  std::unordered_set<Memory> memories;
  auto touches_member = [&](const Access &access) { return memories.contains(access.memory); };
  walk(block, [&](const Stmt &stmt) {
    if (!are_used_by(stmt) && !any_access(stmt, touches_member)) return;
    add_bindings(stmt);
    for_each_access(stmt, [&](const Access &access) {
      if (access.writes()) memories.insert(access.memory);
    });
  });
}

void Dependents::add_bindings(const Stmt &stmt) {
  for_each_binding(stmt, [&](const Expr &variable) { add(variable); });
}

void Dependents::add_bindings_in(const Block &block) {
  walk(block, [&](const Stmt &stmt) { add_bindings(stmt); });
}

bool Dependents::contains(const Expr &e) const {
  if (auto found = known_.find(e); found != known_.end()) return found->second;
  bool depends = contains_any(e.operands());
  return known_[e] = depends;
}

bool Dependents::contains_any(const Exprs &exprs) const {
  return std::ranges::any_of(exprs, [&](const Expr &e) { return contains(e); });
}

bool Dependents::are_used_by(const Stmt &stmt) const {
  bool found = false;
  for_each_use(stmt, [&](const Expr &e) { found = found || contains(e); });
  return found;
}

} // namespace heddle::ir
