#include "IR/DeadCode.h"

#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <unordered_map>

namespace heddle::ir {
namespace {

/// Marks what the statements with an effect need, and sweeps away the rest.
class DeadCode final : public Rewriter {
public:
  DeadCode(const Block &block, bool sweep_memory) : sweep_memory_(sweep_memory) {
    collect(block, nullptr);
    ExprWalker uses([&](const Expr &e) { need(e.get()); });
    while (!pending_.empty()) {
      const Stmt &stmt = *pending_.back();
      pending_.pop_back();
      for_each_use(stmt, [&](const Expr &e) { uses.visit(e); });
      for_each_access(stmt, [&](const Access &access) {
        if (!access.is_hint()) need(access.memory.get());
      });
      keep(parents_.at(&stmt));
    }
  }

private:
  void collect(const Block &block, const Stmt *parent) {
    for (const Stmt &stmt : block) {
      parents_.emplace(&stmt, parent);
      if (const void *symbol = served_symbol(stmt))
        servants_[symbol].push_back(&stmt);
      else if (!sweep_memory_ || !(stmt.as<If>() || stmt.as<For>() || stmt.as<Scoped>()))
        keep(&stmt);
      if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->variable)
        servants_[atomic->variable.get()].push_back(&stmt);
      for_each_block(stmt, [&](const Block &inner) { collect(inner, &stmt); });
    }
  }

  /// The variable or memory that is this statement's only reason to exist, if it has one.
  const void *served_symbol(const Stmt &stmt) const {
    if (const auto *let = stmt.as<Let>()) return let->variable.get();
    if (const auto *load = stmt.as<Load>()) return load->variable.get();
    if (const auto *warp = stmt.as<Warp>()) return warp->variable.get();
    if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->op == AtomicOp::Load)
      return atomic->variable.get();
    // Any but a Local allocation stays, because it can fail.
    if (const auto *allocate = stmt.as<Allocate>())
      return sweep_memory_ && allocate->scope == Scope::Local ? allocate->memory.get() : nullptr;
    // What touches one memory and does nothing else serves it, if that memory may be swept away.
    const void *memory = nullptr;
    int count = 0;
    for_each_access(stmt, [&](const Access &access) {
      memory = access.memory.get();
      ++count;
    });
    return count == 1 && servants_.contains(memory) && !has_side_effects(stmt) ? memory : nullptr;
  }

  void need(const void *symbol) {
    auto found = servants_.find(symbol);
    if (found == servants_.end()) return;
    for (const Stmt *stmt : found->second) keep(stmt);
    servants_.erase(found);
  }

  void keep(const Stmt *stmt) {
    if (stmt && live_.insert(stmt).second) pending_.push_back(stmt);
  }

  void visit(const Stmt &stmt) override {
    if (!live_.contains(&stmt)) return;
    if (!reductions_of(stmt).empty()) {
      if (stmt.as<For>()) return emit(swept(stmt.get<For>()));
      Accumulate loop = swept(stmt.get<Accumulate>());
      loop.combine = rewrite(stmt.get<Accumulate>().combine);
      return emit(std::move(loop));
    }
    if (const auto *atomic = stmt.as<Atomic>();
        atomic && servants_.contains(atomic->variable.get())) {
      Atomic unread = *atomic;
      unread.variable = {};
      return emit(std::move(unread));
    }
    Rewriter::visit(stmt);
  }

  template <class Node> Node swept(const Node &old) {
    Node loop = old;
    std::erase_if(loop.reductions, [&](auto &r) { return servants_.contains(r.cell.get()); });
    loop.body = rewrite(old.body);
    return loop;
  }

  bool sweep_memory_;
  /// The statements that wait for a symbol to be needed.
  std::unordered_map<const void *, std::vector<const Stmt *>> servants_;
  std::unordered_map<const Stmt *, const Stmt *> parents_;
  std::unordered_set<const Stmt *> live_;
  std::vector<const Stmt *> pending_;
};

} // namespace

Block drop_unused_bindings(const Block &block) { return DeadCode(block, false).rewrite(block); }

Block drop_dead_code(const Block &block) { return DeadCode(block, true).rewrite(block); }

} // namespace heddle::ir
