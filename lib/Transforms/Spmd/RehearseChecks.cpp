// A check that depends on a loop's counter cannot be hoisted, though the arguments may still decide
// it. The host's control flow then runs twice: first with only the checks, and then with only the
// work.
//
//   for i in 0..n {                 for i in 0..n { require le(i, 1024) }
//     require le(i, 1024)      =>   for i in 0..n { launch threads(t in i) { ... } }
//     launch threads(t in i) { ... }
//   }
#include "Transforms/Spmd/RehearseChecks.h"

#include "IR/BoundsChecks.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace heddle::ir {
namespace {

/// A statement, an expression or a memory, by its address.
using Item = const void *;
using Items = std::unordered_set<Item>;

/// The dependence graph of the function. It ignores the order of the statements.
class Dependences {
public:
  explicit Dependences(const Block &body) { visit(body, nullptr, nullptr); }

  Items needed_by(std::vector<Item> roots) const { return closure(needs_, std::move(roots)); }
  /// All that depends on what a buffer holds, or on a launch.
  Items undecided() const { return closure(users_, opaque_); }

private:
  using Edges = std::unordered_multimap<Item, Item>;

  static Items closure(const Edges &edges, std::vector<Item> pending) {
    Items reached(pending.begin(), pending.end());
    while (!pending.empty()) {
      auto [first, last] = edges.equal_range(pending.back());
      pending.pop_back();
      for (auto edge = first; edge != last; ++edge)
        if (reached.insert(edge->second).second) pending.push_back(edge->second);
    }
    return reached;
  }

  void add(Item user, Item needed) {
    needs_.emplace(user, needed);
    users_.emplace(needed, user);
  }

  void visit(const Block &block, const Stmt *parent, const Stmt *loop) {
    for (const Stmt &stmt : block) {
      if (parent) add(&stmt, parent);
      if (is_jump(stmt)) add(loop, &stmt);
      if (Effects own = effects(stmt);
          own.atomic || own.external || stmt.as<Launch>() || stmt.as<Task>())
        opaque_.push_back(&stmt);
      for_each_use(stmt, [&](const Expr &e) {
        operands_.visit(e);
        add(&stmt, e.get());
      });
      for_each_binding(stmt, [&](const Expr &variable) { add(variable.get(), &stmt); });
      visit_memory(stmt);
      if (stmt.as<Require>()) {
        Item so_far = &stmt.get<Require>().message; // Any address of its own will do.
        add(so_far, &stmt);
        if (Item earlier = std::exchange(requires_, so_far)) add(so_far, earlier);
      }
      for_each_block(
          stmt, [&](const Block &inner) { visit(inner, &stmt, is_loop(stmt) ? &stmt : loop); });
    }
  }

  void visit_memory(const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Local) {
      locals_.insert(allocate->memory);
      add(allocate->memory.get(), &stmt);
    }
    if (const auto *loop = stmt.as<For>())
      for (const Reduction &reduction : loop->reductions) add(&stmt, reduction.cell.get());
    for_each_access(stmt, [&](const Access &access) {
      if (!locals_.contains(access.memory)) return opaque_.push_back(&stmt);
      add(&stmt, access.memory.get());
      // Any earlier Require may be what keeps an index in bounds.
      if (requires_ && !std::ranges::all_of(access.indices, is_constant)) add(&stmt, requires_);
      if (access.writes()) add(access.memory.get(), &stmt);
    });
  }

  Edges needs_, users_;
  std::vector<Item> opaque_;
  Item requires_ = nullptr; ///< It depends on all the Requires so far.
  std::unordered_set<Memory> locals_;
  ExprWalker operands_{[this](const Expr &e) {
    for (const Expr &operand : e.operands()) add(e.get(), operand.get());
  }};
};

class Filter final : public Rewriter {
public:
  explicit Filter(std::function<bool(const Stmt &)> keeps) : keeps_(std::move(keeps)) {}

private:
  void visit(const Stmt &stmt) override {
    if (keeps_(stmt)) Rewriter::visit(stmt);
  }

  std::function<bool(const Stmt &)> keeps_;
};

} // namespace

Function rehearse_checks(const Function &function,
                         const std::unordered_set<const Require *> &checks) {
  const Block &body = function.body();
  auto is_check = [&](const Stmt &stmt) { return checks.contains(stmt.as<Require>()); };
  if (!any_stmt(body, is_check)) return function;
  Dependences dependences(body);
  Items undecided = dependences.undecided();
  auto is_decided = [&](const Stmt &stmt) { return !undecided.contains(&stmt); };
  if (!any_stmt(body, [&](const Stmt &stmt) { return is_check(stmt) && is_decided(stmt); }))
    return function;

  // Other Requires come along, since a later loop may end only because they hold.
  std::vector<Item> roots;
  walk(body, [&](const Stmt &stmt) {
    if (stmt.as<Require>() && !is_bounds_check(stmt) && is_decided(stmt)) roots.push_back(&stmt);
  });
  Items needed = dependences.needed_by(std::move(roots));
  auto is_rehearsed = [&](const Stmt &stmt) { return needed.contains(&stmt); };
  auto stays = [&](const Stmt &stmt) { return !stmt.as<Require>() || !is_rehearsed(stmt); };

  Block result = clone(Filter(is_rehearsed).rewrite(body));
  for (const Stmt &stmt : Filter(stays).rewrite(body)) result.push_back(stmt);
  return {function.interface(), std::move(result)};
}

} // namespace heddle::ir
