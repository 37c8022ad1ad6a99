// Loads and stores. While a cell's value is known, it takes the place of each load.
#include "IR/Fold.h"
#include "IR/Walk.h"
#include "Transforms/Scalar/BindShared.h"
#include "Transforms/Scalar/Simplify/Simplifier.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// True if the store sets all of its memory, should that be a cell.
bool is_plain(const Store &store) {
  return !store.mask && store.value.type() == store.memory.type();
}

} // namespace

void Simplifier::visit_load(const Load &load) {
  Expr mask = value_of(load.mask);
  if (std::optional<int64_t> on = mask ? constant_int(mask) : std::nullopt) {
    if (!*on) return replace(load.variable, finish(int_constant(load.variable.type(), 0)));
    mask = {};
  }
  const Cell *cell = cells_.find(load.memory);
  if (cell && !mask && load.variable.type() == load.memory.type()) {
    if (cell->value) return replace(load.variable, cell->value);
    cells_.set(load.memory, {true, load.variable});
  }
  emit(Load{load.variable, load.memory, indices_of(load.indices), mask});
  algebra_.declare(emitted().back());
}

void Simplifier::visit_store(const Store &old) {
  Expr mask = value_of(old.mask);
  if (std::optional<int64_t> on = mask ? constant_int(mask) : std::nullopt) {
    if (!*on) return;
    mask = {};
  }
  Store store{old.memory, indices_of(old.indices), value_of(old.value), mask};
  if (cells_.find(store.memory) && is_plain(store)) {
    // The value is forwarded to each load of the cell, in however many blocks.
    if (is_bulky(store.value))
      store.value = bind(make_variable(store.memory.name(), store.value.type()), store.value);
    return assign(store.memory, store.value);
  }
  forget(store.memory);
  emit(std::move(store));
}

void Simplifier::visit_atomic(const Atomic &old) {
  Expr mask = value_of(old.mask);
  if (std::optional<int64_t> on = mask ? constant_int(mask) : std::nullopt) {
    if (!*on && old.variable) replace(old.variable, finish(int_constant(old.variable.type(), 0)));
    if (!*on) return;
    mask = {};
  }
  emit(Atomic{old.op, old.variable, old.memory, indices_of(old.indices), value_of(old.value),
              value_of(old.expected), mask});
  algebra_.declare(emitted().back());
}

void Simplifier::assign(const Memory &cell, const Expr &value) {
  if (cells_.find(cell)->value == value) return;
  cells_.set(cell, {true, value});
  emit(Store{cell, {}, value});
}

Expr Simplifier::read(const Memory &cell) {
  if (!cells_.find(cell)->value) visit_load(Load{make_variable(cell.name(), cell.type()), cell});
  return cells_.find(cell)->value;
}

void Simplifier::forget(const Memory &memory) {
  if (const Cell *cell = cells_.find(memory); cell && cell->value) cells_.set(memory, {true, {}});
}

void Simplifier::forget_stores(const Block &block) {
  for_each_access(block, [&](const Access &access) {
    if (access.writes()) forget(access.memory);
  });
}

void Simplifier::drop_hidden_stores(Block &block) const {
  // The block is read backwards, and its runs of straight-line code are numbered. A store is hidden
  // if the same run stores to its cell later, with no load in between.
  std::unordered_map<Memory, int> overwritten_in;
  int run = 0;
  auto is_hidden = [&](const Stmt &stmt) {
    if (const auto *load = stmt.as<Load>()) {
      overwritten_in.erase(load->memory);
    } else if (const auto *store = stmt.as<Store>()) {
      if (!cells_.find(store->memory) || !is_plain(*store)) return false;
      auto [entry, is_new] = overwritten_in.try_emplace(store->memory, run);
      return !is_new && std::exchange(entry->second, run) == run;
    } else if (!stmt.as<Let>() && !stmt.as<Allocate>()) {
      ++run;
    }
    return false;
  };
  auto kept = block.end();
  for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt)
    if (!is_hidden(*stmt)) std::swap(*--kept, *stmt);
  block.erase(block.begin(), kept);
}

} // namespace heddle::ir
