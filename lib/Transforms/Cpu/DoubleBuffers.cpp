#include "Transforms/Cpu/DoubleBuffers.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>
#include <ranges>

namespace heddle::ir {
namespace {

/// True if the threads together reach every element of an array with these extents.
bool fills(const Store &store, const Exprs &extents, const Launch &launch) {
  if (extents.empty()) return false;
  if (store.indices == Exprs{launch.thread})
    return constant_int(extents[0]) == constant_int(thread_count(launch));
  size_t matched = 0;
  for (Axis axis : thread_axes) {
    auto index = std::ranges::find(store.indices, launch.variable(axis));
    if (index == store.indices.end()) continue;
    if (constant_int(extents[index - store.indices.begin()]) != constant_int(launch.extent(axis)))
      return false;
    ++matched;
  }
  return matched == extents.size();
}

/// The stores that overwrite whole shared arrays right after a barrier in a loop.
class Overwrites {
public:
  explicit Overwrites(const Launch &launch) : launch_(launch) { search(launch.body, false); }

  std::unordered_map<const Stmt *, std::vector<const Stmt *>> after_barrier;
  std::vector<Memory> arrays;

private:
  void search(const Block &block, bool is_in_loop) {
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt &stmt = block[i];
      if (const auto *allocate = stmt.as<Allocate>();
          allocate && allocate->scope == Scope::Shared &&
          std::ranges::all_of(allocate->extents, is_constant))
        extents_.emplace(allocate->memory, allocate->extents);
      if (const auto *store = stmt.as<Store>();
          store && &block == &launch_.body && !store->mask && reaches_all(*store))
        initialised_.insert(store->memory);
      if (is_in_loop && stmt.as<Barrier>() && !stmt.get<Barrier>().vote) collect(block, i);
      for_each_block(stmt, [&](const Block &inner) { search(inner, is_in_loop || is_loop(stmt)); });
    }
  }

  bool reaches_all(const Store &store) const {
    return extents_.contains(store.memory) && fills(store, extents_.at(store.memory), launch_);
  }

  /// True if each thread has an element of its own, which it may copy before the barrier.
  bool is_settled(const Memory &array, const Block &block, size_t barrier) const {
    Expr elements = index_constant(1);
    for (const Expr &extent : extents_.at(array)) elements = elements * extent;
    if (constant_int(elements) != constant_int(thread_count(launch_))) return false;
    auto writes = [&](const Access &access) { return access.memory == array && access.writes(); };
    for (const Stmt &stmt : block | std::views::take(barrier) | std::views::reverse) {
      if (stmt.as<Barrier>()) return initialised_.contains(array);
      if (any_access(Block{stmt}, writes)) break;
    }
    return false;
  }

  void collect(const Block &block, size_t barrier) {
    std::unordered_set<Memory> stored;
    for (const Stmt &stmt : block | std::views::drop(barrier + 1)) {
      const auto *store = stmt.as<Store>();
      if (!store || !reaches_all(*store) ||
          (store->mask && !is_settled(store->memory, block, barrier)) ||
          !stored.insert(store->memory).second)
        return;
      after_barrier[&block[barrier]].push_back(&stmt);
      if (std::ranges::count(arrays, store->memory) == 0) arrays.push_back(store->memory);
    }
  }

  const Launch &launch_;
  std::unordered_map<Memory, Exprs> extents_;
  std::unordered_set<Memory> initialised_;
};

class Doubler final : public Rewriter {
public:
  explicit Doubler(const Overwrites &overwrites) : overwrites_(overwrites) {}

  Block double_arrays(const Block &body) {
    return build([&] {
      for (const Memory &array : overwrites_.arrays)
        pairs_.emplace(array, Pair{make_memory(array.name(), array.type(), array.rank() + 1),
                                   emit_cell("side", index_constant(0))});
      splice(body);
    });
  }

private:
  struct Pair {
    Memory both;
    Memory side; ///< Its lowest bit says which copy is the current one.
  };

  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (moved_.contains(&stmt)) return;
    if (auto stores = overwrites_.after_barrier.find(&stmt);
        stores != overwrites_.after_barrier.end())
      return swap_sides(stmt, stores->second);
    if (const auto *old = stmt.as<Allocate>(); old && pairs_.contains(old->memory)) {
      Exprs extents = old->extents;
      extents.insert(extents.begin(), index_constant(2));
      return emit(Allocate{pairs_.at(old->memory).both, old->scope, std::move(extents)});
    }
    bool is_doubled =
        any_access(stmt, [&](const Access &access) { return pairs_.contains(access.memory); });
    if (!is_doubled) return Rewriter::visit(stmt);
    if (!stmt.as<Prefetch>()) emit_on_side(stmt, 0);
  }

  /// The spare copy was last used before the barrier of the previous swap, so it is free.
  void swap_sides(const Stmt &barrier, const std::vector<const Stmt *> &stores) {
    for (const Stmt *store : stores) emit_on_side(*store, 1);
    emit(barrier);
    // Each copy is a region of its own, so that its mask can become its loop's bounds.
    for (const Stmt *store : stores)
      if (store->get<Store>().mask) {
        copy_skipped(*store);
        emit(barrier);
      }
    for (const Stmt *store : stores) {
      const Memory &side = pairs_.at(store->get<Store>().memory).side;
      emit(Store{side, {}, emit_load(side) ^ 1});
      moved_.insert(store);
    }
  }

  /// A thread that stores nothing copies its element to the spare side.
  void copy_skipped(const Stmt &stmt) {
    const Store &store = stmt.get<Store>();
    Expr old = make_variable(store.memory.name(), store.value.type()), skips = ~store.mask;
    emit_on_side(Stmt(Load{old, store.memory, store.indices, skips}, stmt.location()), 0);
    emit_on_side(Stmt(Store{store.memory, store.indices, old, skips}, stmt.location()), 1);
  }

  /// `which` is 0 for the current copy, and 1 for the spare one.
  void emit_on_side(const Stmt &stmt, int which) {
    emit(with_accesses(stmt, [&](Memory &memory, Exprs &indices) {
      auto pair = pairs_.find(memory);
      if (pair == pairs_.end()) return;
      memory = pair->second.both;
      indices.insert(indices.begin(), (emit_load(pair->second.side) ^ which) & 1);
    }));
  }

  const Overwrites &overwrites_;
  std::unordered_map<Memory, Pair> pairs_;
  std::unordered_set<const Stmt *> moved_;
};

} // namespace

Launch double_buffer(const Launch &launch) {
  Overwrites overwrites(launch);
  if (overwrites.arrays.empty()) return launch;
  Launch result = launch;
  result.body = Doubler(overwrites).double_arrays(launch.body);
  return result;
}

} // namespace heddle::ir
