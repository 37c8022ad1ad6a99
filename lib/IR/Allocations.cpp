#include "IR/Allocations.h"

#include "IR/Dependents.h"
#include "IR/Make.h"
#include "IR/Walk.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace heddle::ir {
namespace {

class ReuseFinder {
public:
  std::unordered_map<Memory, Memory> first_holders;

  void visit(const Block &block) {
    LastUses last_uses = find_last_uses(block, [](const Stmt &stmt, const AccessAction &action) {
      for_each_access(Block{stmt}, action);
    });
    for (const Stmt &stmt : block) {
      if (const auto *allocate = stmt.as<Allocate>()) place(*allocate);
      for_each_block(stmt, [&](const Block &inner) { visit(inner); });
      for (; !last_uses.empty() && last_uses.back().first == &stmt; last_uses.pop_back())
        if (auto slot = taken_.extract(last_uses.back().second)) free_.insert(slot.mapped());
    }
  }

private:
  using Shape = std::pair<DType, std::vector<Bits>>;

  void place(const Allocate &allocate) {
    if (allocate.scope != Scope::Local || !std::ranges::all_of(allocate.extents, is_constant))
      return;
    Shape shape = {allocate.memory.type().element, {Bits(allocate.memory.type().lanes)}};
    for (const Expr &extent : allocate.extents) shape.second.push_back(extent.bits());
    Memory holder = allocate.memory;
    if (auto slot = free_.extract(shape)) holder = first_holders[allocate.memory] = slot.mapped();
    taken_.try_emplace(allocate.memory, std::move(shape), holder);
  }

  std::multimap<Shape, Memory> free_;
  std::unordered_map<Memory, std::pair<Shape, Memory>> taken_;
};

} // namespace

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

LastUses
find_last_uses(const Block &block,
               const std::function<void(const Stmt &, const AccessAction &)> &accesses_of) {
  std::unordered_set<Memory> unseen;
  for (const Stmt &stmt : block)
    if (const auto *allocate = stmt.as<Allocate>(); allocate && !is_cell(*allocate))
      unseen.insert(allocate->memory);
  LastUses uses;
  for (auto stmt = block.rbegin(); stmt != block.rend() && !unseen.empty(); ++stmt)
    accesses_of(*stmt, [&](const Access &access) {
      if (unseen.erase(access.memory) != 0) uses.emplace_back(&*stmt, access.memory);
    });
  return uses;
}

std::unordered_map<Memory, Memory> find_reusable_arrays(const Block &block) {
  ReuseFinder finder;
  finder.visit(block);
  return std::move(finder.first_holders);
}

} // namespace heddle::ir
