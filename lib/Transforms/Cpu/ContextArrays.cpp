#include "Transforms/Cpu/ContextArrays.h"

#include "Analysis/Uniformity.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/LoopFission.h"
#include "Transforms/Cpu/ThreadGuards.h"

#include <algorithm>
#include <ranges>

namespace heddle::ir {
namespace {

/// Calls `action` for each variable and memory that the region declares at its top level, and that
/// later code can therefore see.
template <class Action> void for_each_declaration(const Block &region, const Action &action) {
  for (const Stmt &stmt : region) {
    if (const auto *allocate = stmt.as<Allocate>())
      action(allocate->memory, allocate->extents);
    else if (!stmt.as<For>())
      for_each_binding(stmt, [&](const Expr &variable) { action(variable, Exprs()); });
  }
}

/// Collects the regions, and the symbols that a region or the code between regions uses but does
/// not declare.
void survey(const Block &block, std::vector<const Block *> &regions,
            std::unordered_set<const void *> &taken) {
  ExprWalker uses([&](const Expr &e) { taken.insert(e.get()); });
  for (const Stmt &stmt : block) {
    if (const auto *region = stmt.as<Scoped>()) {
      regions.push_back(&region->body);
      FreeSymbols free = free_symbols(region->body);
      for (const Expr &variable : free.variables) taken.insert(variable.get());
      for (const Memory &memory : free.memories) taken.insert(memory.get());
    } else {
      for_each_use(stmt, [&](const Expr &e) { uses.visit(e); });
      for_each_block(stmt, [&](const Block &inner) { survey(inner, regions, taken); });
    }
  }
}

/// The mask that all of a region's accesses have, if the region does nothing else. Linearisation
/// leaves such regions of a branch that holds a barrier.
Expr common_mask(const Block &region) {
  Expr common;
  for (const Stmt &stmt : region) {
    if (stmt.as<Let>()) continue;
    Expr mask;
    if (const auto *branch = stmt.as<If>(); branch && branch->else_body.empty())
      mask = branch->condition;
    for_each_access(stmt, [&](const Access &access) { mask = access.mask; });
    if (!mask || (common && mask != common)) return {};
    common = mask;
  }
  Dependents own;
  own.add_bindings_in(region);
  return common && may_become_bound(common) && !own.contains(common) ? common : Expr();
}

/// Finds the regions that only the threads of their common mask need to run: those whose values are
/// used only in later regions that run under the same mask.
void find_guards(const Block &block, std::unordered_map<const Block *, Expr> &guards,
                 std::unordered_map<Expr, Expr> &used_under) {
  auto note_uses = [&](const Block &code, const Expr &guard) {
    for (const Expr &variable : free_symbols(code).variables)
      if (auto [known, is_new] = used_under.try_emplace(variable, guard); known->second != guard)
        known->second = {};
  };
  for (const Stmt &stmt : std::views::reverse(block)) {
    const auto *region = stmt.as<Scoped>();
    if (!region) {
      for_each_block(stmt, [&](const Block &inner) { find_guards(inner, guards, used_under); });
      for_each_use(stmt, [&](const Expr &e) { note_uses({Stmt(If{e}, {})}, {}); });
      continue;
    }
    Expr guard =
        region->body.size() == 1 && region->body[0].as<If>() ? Expr() : common_mask(region->body);
    for (const Stmt &inner : region->body)
      for_each_binding(inner, [&](const Expr &variable) {
        if (auto use = used_under.find(variable); use != used_under.end() && use->second != guard)
          guard = {};
      });
    note_uses(region->body, guard);
    if (!guard) continue;
    guards.emplace(&region->body, guard);
    note_uses({Stmt(If{guard}, {})}, {});
  }
}

class ResultBinder final : public Rewriter {
public:
  explicit ResultBinder(const Launch &launch) : uniformity_(launch) {
    auto find_pairs = [&](const Block &block) {
      for (size_t i = 1; i < block.size(); ++i)
        if (block[i - 1].as<Barrier>() && !block[i - 1].get<Barrier>().vote && block[i].as<Store>())
          stored_next_.emplace(&block[i - 1], block[i].get<Store>().value);
    };
    find_pairs(launch.body);
    walk(launch.body, [&](const Stmt &stmt) { for_each_block(stmt, find_pairs); });
  }

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    // One value then crosses the barrier, in place of all that it is computed from.
    if (auto next = stored_next_.find(&stmt); next != stored_next_.end()) bind(next->second);
    if (const auto *store = stmt.as<Store>()) bind(store->value);
    if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->value) bind(atomic->value);
    if (const auto *warp = stmt.as<Warp>()) bind(warp->value);
    if (Effects own = effects(stmt); own.reads || own.convergent || own.external)
      for_each_binding(stmt, [&](const Expr &variable) {
        if (uniformity_.varies(variable)) from_reading_.add(variable);
      });
    if (const auto *let = stmt.as<Let>(); let && from_reading_.contains(let->value))
      from_reading_.add(let->variable);
    Rewriter::visit(stmt);
  }

  void bind(const Expr &value) {
    if (from_reading_.contains(value) && is_operation(rewrite(value)))
      replace(value, emit_let("result", rewrite(value)));
  }

  Uniformity uniformity_;
  Dependents from_reading_;
  std::unordered_map<const Stmt *, Expr> stored_next_; ///< What is stored right after a barrier.
};

} // namespace

Launch bind_results(const Launch &launch) {
  Launch result = launch;
  result.body = ResultBinder(launch).rewrite(launch.body);
  return result;
}

class ContextArrays::Instance final : public Rewriter {
public:
  Instance(const ContextArrays &state, const ThreadIndex &thread)
      : state_(state), thread_(thread) {}

  Block instantiate(const Block &region) {
    return build([&] {
      for (size_t i = 0; i < thread_.coordinates.size(); ++i)
        replace(state_.launch_.variable(thread_axes[i]), thread_.coordinates[i]);
      replace(state_.launch_.thread, thread_.number);
      // A guard around the whole region stays outermost, where it can become the loop's bound.
      if (auto mask = state_.guards_.find(&region); mask != state_.guards_.end())
        return emit_guarded(mask->second, region, region[0].location());
      emit_inside_guards(region);
    });
  }

private:
  void emit_inside_guards(const Block &region) {
    const If *guard = region.size() == 1 ? region[0].as<If>() : nullptr;
    if (!guard || !guard->else_body.empty()) return emit_region(region);
    emit_guarded(guard->condition, guard->then_body, region[0].location());
  }

  void emit_guarded(const Expr &guard, const Block &region, const Location &at) {
    fetch(free_symbols({Stmt(If{guard}, {})}));
    Expr condition = rewrite(guard);
    emit(Stmt(If{condition, build([&] { emit_inside_guards(region); })}, at));
  }

  void emit_region(const Block &region) {
    fetch(free_symbols(region));
    splice(region);
    for (const Memory &cell : changed_cells_) put_away(cell.get(), emit_load(rewrite(cell)));
    for_each_declaration(region, [&]<class Symbol>(const Symbol &symbol, const Exprs &) {
      if constexpr (std::is_same_v<Symbol, Expr>) put_away(symbol.get(), symbol);
    });
  }

  void fetch(const FreeSymbols &symbols) {
    for (const Expr &variable : symbols.variables)
      if (const Allocate *array = state_.array_of(variable.get()))
        replace(variable, emit_load(array->memory, {thread_.number}));
    for (const Memory &memory : symbols.memories)
      if (const Allocate *array = state_.array_of(memory.get()); array && memory.rank() == 0)
        replace(memory, emit_cell(memory.name(), emit_load(array->memory, {thread_.number})));
  }

  void put_away(const void *symbol, const Expr &value) {
    if (const Allocate *array = state_.array_of(symbol))
      emit(Store{array->memory, {thread_.number}, value});
  }

  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (const auto *loop = stmt.as<For>(); loop && has(loop->kind, Loop::Parallel)) {
      For serial = *loop;
      serial.kind = without(loop->kind, Loop::Parallel);
      return Rewriter::visit(Stmt(std::move(serial), location()));
    }
    if (const auto *allocate = stmt.as<Allocate>()) return visit_allocate(stmt, allocate->memory);
    bool is_redirected = false;
    for_each_access(stmt, [&](const Access &access) {
      is_redirected |= lives_in_context(access.memory);
      if (access.writes()) note_change(access.memory);
    });
    if (!is_redirected) return Rewriter::visit(stmt);
    if (stmt.as<Prefetch>()) return;
    Rewriter::visit(with_accesses(stmt, [&](Memory &memory, Exprs &indices) {
      if (!lives_in_context(memory)) return;
      memory = state_.array_of(memory.get())->memory;
      indices.push_back(state_.launch_.thread);
    }));
  }

  void visit_allocate(const Stmt &stmt, const Memory &memory) {
    if (lives_in_context(memory)) return;
    Rewriter::visit(stmt);
    if (!state_.array_of(memory.get())) return;
    // The cell is saved whether or not this region sets it.
    emit(Store{memory, {}, int_constant(memory.type(), 0)});
    note_change(memory);
  }

  /// An array is accessed in place. A cell is copied in and out, so that it can stay in a register.
  bool lives_in_context(const Memory &memory) const {
    return memory.rank() > 0 && state_.array_of(memory.get());
  }

  void note_change(const Memory &memory) {
    if (memory.rank() == 0 && state_.array_of(memory.get()) && known_changed_.insert(memory).second)
      changed_cells_.push_back(memory);
  }

  const ContextArrays &state_;
  const ThreadIndex &thread_;
  std::vector<Memory> changed_cells_;
  std::unordered_set<Memory> known_changed_;
};

ContextArrays::ContextArrays(const Launch &launch, const Block &body) : launch_(launch) {
  std::vector<const Block *> regions;
  std::unordered_set<const void *> taken;
  survey(body, regions, taken);
  std::unordered_map<Expr, Expr> used_under;
  find_guards(body, guards_, used_under);
  for (const Block *region : regions)
    for_each_declaration(*region, [&](const auto &symbol, const Exprs &extents) {
      if (taken.contains(symbol.get()))
        arrays_.emplace(symbol.get(),
                        for_each_thread(launch, symbol.name(), symbol.type(), extents));
    });
}

const Allocate *ContextArrays::array_of(const void *symbol) const {
  auto found = arrays_.find(symbol);
  return found == arrays_.end() ? nullptr : &found->second;
}

std::vector<Allocate> ContextArrays::arrays_of(const Block &region) const {
  std::vector<Allocate> arrays;
  for_each_declaration(region, [&](const auto &symbol, const Exprs &) {
    if (const Allocate *array = array_of(symbol.get())) arrays.push_back(*array);
  });
  return arrays;
}

bool ContextArrays::belongs_to_thread(const Expr &e) const {
  bool found = false;
  ExprWalker([&](const Expr &part) {
    auto is_axis = [&](Axis axis) { return launch_.variable(axis) == part; };
    found = found || part == launch_.thread || array_of(part.get()) ||
            std::ranges::any_of(thread_axes, is_axis);
  }).visit(e);
  return found;
}

Block ContextArrays::instantiate(const Block &region, const ThreadIndex &thread) const {
  return Instance(*this, thread).instantiate(region);
}

} // namespace heddle::ir
