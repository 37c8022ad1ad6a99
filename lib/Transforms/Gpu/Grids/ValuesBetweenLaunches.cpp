// Keeps on the device what outlives the launch that made it. An array becomes Global. A cell or a
// value gets a slot in a Global, one for each type. A value that is cheap to compute from the
// inputs is recomputed instead.
//
//   launch { load x = out[0] }          global slots[1]
//   launch ... { use x }           =>   launch { load x = out[0]; store slots[0] = x }
//                                       launch ... { load x = slots[0]; use x }
#include "IR/DeadCode.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Gpu/Grids/Serial.h"

#include <map>

namespace heddle::ir {
namespace {

/// The most statements that are repeated to recompute one value.
constexpr int max_replayed = 16;

class ValuePasser final : public Rewriter {
public:
  ValuePasser(const Block &body, const Interface &interface) {
    for (const Parameter &parameter : interface.parameters)
      if (parameter.kind == Parameter::Kind::Input) inputs_.insert(parameter.memory);
    for (const Table &table : interface.tables) inputs_.insert(table.memory);
    survey(body);
  }

  Block run(const Block &body) {
    return build([&] {
      for (const auto &[type, pool] : pools_)
        emit(Stmt(Allocate{pool.memory, Scope::Global, {index_constant(pool.size)}}, pool.at));
      splice(body);
    });
  }

private:
  struct Pool {
    Memory memory;
    int64_t size = 0;
    Location at;
  };
  struct Slot {
    Memory pool;
    Expr index;
  };
  struct Value {
    const Stmt *definition;
    int replay_cost; ///< Past `max_replayed` if it cannot be replayed.
  };

  void survey(const Block &block) {
    for (const Stmt &stmt : block) {
      for_each_access(stmt, [&](const Access &access) { note_use(access.memory); });
      if (const auto *launch = stmt.as<Launch>())
        survey_launch(launch->body);
      else
        for_each_block(stmt, [&](const Block &inner) { survey(inner); });
    }
  }

  void survey_launch(const Block &body) {
    FreeSymbols free = free_symbols(body);
    for (const Memory &memory : free.memories) note_use(memory);
    for (const Expr &variable : free.variables)
      if (auto value = values_.find(variable);
          value != values_.end() && value->second.replay_cost > max_replayed)
        give_slot(variable.get(), variable.dtype(), *value->second.definition);
    for (const Stmt &stmt : body) {
      if (const auto *allocate = stmt.as<Allocate>()) allocations_[allocate->memory] = &stmt;
      for_each_binding(stmt, [&](const Expr &v) { values_[v] = {&stmt, replay_cost(stmt)}; });
    }
  }

  int replay_cost(const Stmt &stmt) const {
    const auto *load = stmt.as<Load>();
    if (!stmt.as<Let>() && !(load && inputs_.contains(load->memory))) return max_replayed + 1;
    int cost = 1;
    for (const Expr &variable : free_symbols({stmt}).variables)
      if (auto value = values_.find(variable); value != values_.end())
        cost = std::min(cost + value->second.replay_cost, max_replayed + 1);
    return cost;
  }

  void note_use(const Memory &memory) {
    auto allocation = allocations_.find(memory);
    if (allocation == allocations_.end()) return;
    escaping_.insert(memory);
    if (memory.rank() == 0) give_slot(memory.get(), memory.type().element, *allocation->second);
  }

  void give_slot(const void *symbol, DType type, const Stmt &origin) {
    if (slots_.contains(symbol)) return;
    Pool &pool = pools_[type];
    if (!pool.memory) pool = {make_memory("slots", type, 1), 0, origin.location()};
    slots_[symbol] = {pool.memory, index_constant(pool.size++)};
  }

  const Slot *slot_of(const void *symbol) const {
    auto found = slots_.find(symbol);
    return found == slots_.end() ? nullptr : &found->second;
  }

  void visit(const Stmt &stmt) override {
    if (const auto *launch = stmt.as<Launch>()) return visit_launch(*launch);
    if (const auto *allocate = stmt.as<Allocate>();
        allocate && escaping_.contains(allocate->memory))
      return;
    auto redirect = [&](Memory &memory, Exprs &indices) {
      const Slot *slot = slot_of(memory.get());
      if (!slot) return;
      memory = slot->pool;
      indices = {slot->index};
    };
    if (!any_access(stmt, [&](const Access &access) { return slot_of(access.memory.get()); }))
      Rewriter::visit(stmt);
    else if (!stmt.as<Prefetch>())
      Rewriter::visit(with_accesses(stmt, redirect));
    if (!stmt.as<For>())
      for_each_binding(stmt, [&](const Expr &variable) {
        if (const Slot *kept = slot_of(variable.get()))
          emit(Store{kept->pool, {kept->index}, variable});
      });
  }

  void visit_launch(const Launch &old) {
    for (const Stmt &stmt : old.body)
      if (const auto *array = stmt.as<Allocate>();
          array && escaping_.contains(array->memory) && !is_cell(*array))
        emit(Stmt(Allocate{array->memory, Scope::Global, array->extents}, stmt.location()));
    Launch launch = old;
    launch.body = build([&] {
      std::unordered_set<Expr> present;
      import_values(old.body, present);
      splice(old.body);
    });
    if (std::ranges::all_of(launch.extents, [](const Expr &e) { return constant_int(e) == 1; })) {
      launch.body = drop_unused_bindings(launch.body);
      if (launch.body.empty()) return;
    }
    emit(std::move(launch));
  }

  /// Binds anew each value from an earlier launch that the block uses.
  void import_values(const Block &block, std::unordered_set<Expr> &present) {
    for (const Expr &variable : free_symbols(block).variables) {
      auto value = values_.find(variable);
      if (value == values_.end() || !present.insert(variable).second) continue;
      const Stmt &definition = *value->second.definition;
      Expr copy = make_variable(variable.name(), variable.type());
      if (const Slot *slot = slot_of(variable.get())) {
        emit(Load{copy, slot->pool, {slot->index}});
      } else {
        import_values({definition}, present);
        if (const auto *load = definition.as<Load>())
          emit(Stmt(Load{copy, load->memory, rewrite(load->indices), rewrite(load->mask)},
                    definition.location()));
        else
          emit(Let{copy, rewrite(definition.get<Let>().value)});
      }
      replace(variable, copy);
    }
  }

  std::unordered_set<Memory> inputs_, escaping_;
  /// The values and allocations at the top level of the launches so far.
  std::unordered_map<Expr, Value> values_;
  std::unordered_map<Memory, const Stmt *> allocations_;
  std::map<DType, Pool> pools_;
  std::unordered_map<const void *, Slot> slots_;
};

} // namespace

Block pass_values_between_launches(const Block &body, const Interface &interface) {
  return ValuePasser(body, interface).run(body);
}

} // namespace heddle::ir
