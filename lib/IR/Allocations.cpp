#include "IR/Allocations.h"

#include "IR/Dependents.h"
#include "IR/Make.h"
#include "IR/Walk.h"

#include <algorithm>
#include <unordered_set>

namespace heddle::ir {

Block allocations_first(const Block &body) {
  if (std::ranges::none_of(body, [](const Stmt &stmt) { return stmt.as<Allocate>(); })) return body;
  Dependents late;
  std::vector<bool> is_early(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    const Stmt &stmt = body[i];
    is_early[i] = (stmt.as<Let>() || stmt.as<Allocate>()) && !late.are_used_by(stmt);
    if (!is_early[i]) late.add_bindings(stmt);
  }

  // Of the Lets, only those that an extent needs.
  std::unordered_set<Expr> needed;
  ExprWalker collect([&](const Expr &e) { needed.insert(e); });
  for (size_t i = body.size(); i-- > 0;) {
    if (const auto *let = body[i].as<Let>(); let && !needed.contains(let->variable))
      is_early[i] = false;
    if (is_early[i]) for_each_use(body[i], [&](const Expr &e) { collect.visit(e); });
  }
  // The author's requirements at the top may be there to guard an extent.
  for (size_t i = 0; i < body.size(); ++i) {
    if (!body[i].as<Let>() && !body[i].as<Allocate>() && !body[i].as<Require>()) break;
    is_early[i] = true;
  }
  Block ordered;
  for (bool early : {true, false})
    for (size_t i = 0; i < body.size(); ++i)
      if (is_early[i] == early) ordered.push_back(body[i]);
  return ordered;
}

bool needs_own_scope(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    return stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>());
  });
}

} // namespace heddle::ir
