#include "IR/Allocations.h"

#include "IR/Walk.h"

#include <algorithm>
#include <unordered_set>

namespace heddle::ir {

Block allocations_first(const Block &body) {
  if (std::ranges::none_of(body, [](const Stmt &stmt) { return stmt.as<Allocate>(); })) return body;
  std::unordered_set<Expr> late;
  ExprWalker spread([&](const Expr &e) {
    if (std::ranges::any_of(e.operands(), [&](const Expr &x) { return late.contains(x); }))
      late.insert(e);
  });
  std::vector<bool> is_early(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    const Stmt &stmt = body[i];
    bool early = stmt.as<Let>() || stmt.as<Allocate>();
    for_each_use(stmt, [&](const Expr &e) {
      spread.visit(e);
      early = early && !late.contains(e);
    });
    if (!early) for_each_binding(stmt, [&](const Expr &variable) { late.insert(variable); });
    is_early[i] = early;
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

} // namespace heddle::ir
