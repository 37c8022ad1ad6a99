// A CPU target's code. It adds tasks, and the tuning of vector loops for the cache.
#include "Analysis/StreamingAccesses.h"
#include "Backends/Llvm/Emit/Access.h"
#include "Backends/Llvm/Emit/HostEmitter.h"
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <llvm/IR/IntrinsicsX86.h>

namespace heddle::codegen {

using namespace ir;

namespace {

/// What a task uses from outside. It cannot write an outer cell, so everything goes by value.
struct Captures {
  Captures(const Task &task, Storage &storage) {
    std::unordered_set<Expr> known = {task.first, task.last};
    auto add = [&](const Expr &e) {
      if (is_variable(e) && known.insert(e).second) variables.push_back(e);
    };
    FreeSymbols free = free_symbols(task.body);
    std::ranges::for_each(free.variables, add);
    for (const Memory &memory : free.memories) {
      if (storage.is_table(memory)) continue;
      const ArrayView *array = storage.array_of(memory);
      (array ? arrays : cells).push_back(memory);
      if (!array) continue;
      add(array->base);
      if (array->streams_from) add(array->streams_from);
      if (array->length) add(array->length);
      std::ranges::for_each(array->strides, add);
    }
  }

  Exprs variables; ///< The arrays' bases and strides are among them.
  std::vector<Memory> cells;
  std::vector<Memory> arrays;
};

/// True for a loop of so few iterations that it counts as part of the body around it.
bool is_brief(const Stmt &loop) {
  constexpr uint64_t max_trips = 8;
  return loop.as<For>() && constant_trip_count(loop.get<For>()).value_or(UINT64_MAX) <= max_trips;
}

int count_gathers(const Stmt &outer) {
  auto is_scattered = [](const Expr &e) { return e.type().is_vector() && !e.is(Op::Ramp); };
  int count = 0;
  for_each_block(outer, [&](const Block &block) {
    for (const Stmt &stmt : block) {
      if (const auto *load = stmt.as<Load>()) count += llvm::any_of(load->indices, is_scattered);
      if (!is_loop(stmt) || is_brief(stmt)) count += count_gathers(stmt);
    }
  });
  return count;
}

/// Inline, this many would take long to compile, and would overflow the processor's cache of
/// decoded instructions.
bool has_many_gathers(const Stmt &loop) {
  constexpr int many = 64;
  return count_gathers(loop) >= many;
}

class CpuEmitter final : public HostEmitter {
public:
  using HostEmitter::HostEmitter;

  /// Marks the inputs, and the arguments that may be too large for the cache.
  void mark_arguments(const Function &function) {
    // A shorter run of streaming stores would not pay for the fence at its end.
    constexpr int64_t least_streamed_bytes = 16 << 10;
    int64_t cache_bytes = b.chip.costs.cache_bytes;
    std::unordered_set<Memory> write_only = write_only_outputs(function);
    for (const Parameter &parameter : function.interface()->parameters) {
      if (!parameter.memory) continue;
      ArrayView &array = *storage.array_of(parameter.memory);
      array.is_read_only = parameter.kind == Parameter::Kind::Input;
      if (parameter.layout == Layout::Strided) continue;
      Expr size = index_constant(bytes(array.element));
      for (const Expr &extent : parameter.extents) size = size * extent;
      if (exprs.range(size).high < cache_bytes) continue;
      array.may_miss_cache = array.is_read_only;
      Expr least = select(lt(size, cache_bytes), index_constant(INT64_MAX),
                          index_constant(least_streamed_bytes));
      if (write_only.contains(parameter.memory))
        array.streams_from = exprs.name(exprs.scalar(least), i64);
    }
  }

private:
  void emit_block(const Block &block) override {
    std::vector<AccessGroup> groups = storage.find_groups(block);
    for (const AccessGroup &group : groups) {
      grouped_.insert(group.members.begin(), group.members.end());
      // A store at the same site may need what is loaded.
      auto &here = sites_[group.site];
      here.insert(group.is_store() ? here.end() : here.begin(), &group);
    }
    HostEmitter::emit_block(block);
  }

  /// A group's loads may be emitted at a statement after its last member.
  void for_each_emitted_access(const Stmt &stmt, const AccessAction &action) const override {
    HostEmitter::for_each_emitted_access(stmt, action);
    if (auto site = sites_.find(&stmt); site != sites_.end())
      for (const AccessGroup *group : site->second) for_each_access(*group->members[0], action);
  }

  void emit(const Stmt &stmt) override {
    bool outer = exprs.outlines_gathers;
    if (is_loop(stmt))
      exprs.outlines_gathers =
          unit_.is_forced_large() || (outer && is_brief(stmt)) || has_many_gathers(stmt);
    emit_with_groups(stmt);
    exprs.outlines_gathers = outer;
  }

  void emit_with_groups(const Stmt &stmt) {
    if (prefetched_.erase(&stmt) != 0) prefetch_ahead(stmt.get<Load>());
    if (auto site = sites_.extract(&stmt))
      for (const AccessGroup *group : site.mapped()) storage.transfer(*group);
    if (grouped_.erase(&stmt) != 0) return;
    if (auto stream = streams_.extract(&stmt)) {
      const auto &store = stmt.get<Store>();
      Access(b, exprs, *storage.array_of(store.memory), store.indices, store.value.lanes())
          .stream(store.value, stream.mapped());
    } else if (const auto *prefetch = stmt.as<Prefetch>()) {
      storage.prefetch(*prefetch);
    } else if (const auto *task = stmt.as<Task>()) {
      emit_task(*task, stmt.location());
    } else if (const auto *loop = stmt.as<For>()) {
      llvm::Value *has_streamed = plan_streams(*loop);
      if (!is_in_loop()) is_streaming_ = has_streamed != nullptr;
      exprs.runs_seldom =
          !is_in_loop() && !may_be_long(*loop, unit_.ranges) && !any_stmt(loop->body, is_loop);
      HostEmitter::emit(stmt);
      exprs.runs_seldom = false;
      if (has_streamed) fence_if(has_streamed);
    } else {
      HostEmitter::emit(stmt);
    }
  }

  /// An outermost loop over streams indexes all of them by its counter, which strength reduction
  /// would take long to confirm.
  bool hides_counter(llvm::Value *begin, llvm::Value *end, llvm::Value *step) const override {
    return (is_streaming_ && !is_in_loop()) || HostEmitter::hides_counter(begin, end, step);
  }

  /// Notes the loop's streaming accesses. Returns whether any store bypasses the cache, or null if
  /// none can.
  llvm::Value *plan_streams(const For &loop) {
    for (const Stmt *load : loads_to_prefetch(loop, unit_.ranges)) prefetched_.insert(load);
    llvm::Value *any = nullptr;
    for (const Stmt *stmt : streaming_stores(loop, unit_.ranges)) {
      const auto &store = stmt->get<Store>();
      const ArrayView *array = storage.array_of(store.memory);
      int step_bytes = store.value.lanes() * bytes(store.value.dtype());
      if (!array || !array->streams_from || step_bytes < Access::streamed_bytes) continue;
      // A streaming loop's step is a constant that divides the lanes.
      Expr length = (loop.end - loop.begin) * (step_bytes / constant_int(loop.step).value());
      llvm::Value *is_on = exprs.scalar(le(array->streams_from, length));
      streams_[stmt] = is_on;
      any = any ? b.CreateOr(any, is_on) : is_on;
    }
    return any;
  }

  void fence_if(llvm::Value *condition) {
    auto fence = [&] {
      b.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {});
      return VectorParts();
    };
    b.choose(b.CreateNot(condition), [] { return VectorParts(); }, fence, true);
  }

  /// Asks for what this streaming load will read some iterations on.
  void prefetch_ahead(const Load &load) {
    const ArrayView &array = *storage.array_of(load.memory);
    if (!array.may_miss_cache) return;
    Exprs ahead = load.indices;
    ahead.back() = ahead.back() + b.chip.costs.prefetch_distance_bytes / bytes(array.element);
    Access(b, exprs, array, ahead, load.variable.lanes()).prefetch();
  }

  /// A task becomes a function of its own, and a structure of all that it uses from outside.
  void emit_task(const Task &task, const Location &location) {
    Captures captures(task, storage);
    std::vector<VectorParts> values;
    for (const Expr &variable : captures.variables) values.push_back(exprs.value(variable));
    for (const Memory &cell : captures.cells) values.push_back(storage.read_cell(cell));
    llvm::SmallVector<llvm::Type *> fields;
    for (const VectorParts &parts : values) fields.append(parts.size(), parts[0]->getType());
    llvm::StructType *layout = llvm::StructType::get(b.getContext(), fields);

    llvm::Type *pointer = b.getPtrTy(), *index = b.getInt64Ty();
    llvm::Function *function =
        declare_function(unit_, "heddle_task", b.getInt32Ty(), {pointer, pointer, index, index});
    function->setLinkage(llvm::Function::InternalLinkage);
    CpuEmitter inner(unit_, function, location);

    llvm::Value *packed = b.stack_slot(layout);
    unsigned field = 0;
    auto pass = [&](llvm::Value *part) -> llvm::Value * {
      b.CreateStore(part, b.CreateStructGEP(layout, packed, field));
      return inner.b.CreateLoad(part->getType(),
                                inner.b.CreateStructGEP(layout, function->getArg(1), field++));
    };
    auto value = values.begin();
    for (const Expr &variable : captures.variables)
      inner.exprs.bind(variable, map_parts(*value++, pass));
    for (const Memory &cell : captures.cells)
      inner.storage.add_cell(cell, map_parts(*value++, pass));
    for (const Memory &array : captures.arrays)
      inner.storage.add_captured(array, *storage.array_of(array));
    inner.exprs.bind(task.first, {function->getArg(2)});
    inner.exprs.bind(task.last, {function->getArg(3)});
    inner.emit_body(task.body);

    llvm::Value *count = exprs.scalar(task.count);
    host_.parallel_for(function, packed, count, exprs.scalar(task.grain),
                       unit_.polls.needs_short_ranges(task));
  }

  /// The members and the sites of the open blocks' groups of accesses, until each is reached.
  std::unordered_set<const Stmt *> grouped_;
  std::unordered_map<const Stmt *, std::vector<const AccessGroup *>> sites_;
  /// The stores of the open loops that may bypass the cache, each with whether it should.
  std::unordered_map<const Stmt *, llvm::Value *> streams_;
  std::unordered_set<const Stmt *> prefetched_;
  bool is_streaming_ = false; ///< The latest outermost For has streaming stores.
};

} // namespace

void emit_cpu_code(Unit &unit, llvm::Function *entry, const Function &function) {
  unit.mask_widths = choose_mask_widths(function.body());
  CpuEmitter emitter(unit, entry, function.interface()->location);
  emitter.bind_arguments(*function.interface(), entry->getArg(1));
  emitter.mark_arguments(function);
  emitter.emit_body(allocations_first(function.body()));
}

} // namespace heddle::codegen
