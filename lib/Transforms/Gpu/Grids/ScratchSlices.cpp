// The thread is the innermost dimension, so that a warp's accesses to one element are coalesced.
//
//   for i in 0..n parallel         global T[m, threads]
//     global T[m]            =>    launch: for i in worker..n step threads
//     T[k] = ...                     T[k, worker] = ...
#include "Transforms/Gpu/Grids/ScratchSlices.h"

#include "IR/Allocations.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Target/Chip.h"
#include "Transforms/Gpu/Grids/AllocationBounds.h"

#include <map>

namespace heddle::ir {
namespace {

/// The most memory for all slices of a launch, unless one thread or block alone needs more.
constexpr int64_t budget_bytes = 256 << 20;
/// If ranges bound an allocation by this size, it gets the bound, and its real size is not
/// computed.
constexpr int64_t max_padded_bytes = 64 << 10;

double constant_bytes(const Memory &memory, const Exprs &extents) {
  double size = bytes(memory.type().element);
  for (const Expr &extent : extents) size = std::min(size * double(extent.bits()), 0x1p62);
  return size;
}

/// Constant upper bounds on the extents, if the array is then small.
std::optional<Exprs> constant_bound(const Allocate &allocate, Ranges &ranges) {
  Exprs bound;
  for (const Expr &extent : allocate.extents) {
    Range range = ranges.of(extent);
    if (range.low < 0) return std::nullopt;
    bound.push_back(index_constant(int64_t(range.high)));
  }
  if (allocate.scope == Scope::Local) return bound;
  bool is_exact = std::ranges::all_of(allocate.extents, is_constant);
  if (constant_bytes(allocate.memory, bound) > (is_exact ? max_local_bytes : max_padded_bytes))
    return std::nullopt;
  return bound;
}

} // namespace

class ScratchSlices::Slicer final : public Rewriter {
public:
  Slicer(const ScratchSlices &slices, Expr worker) : slices_(slices), worker_(std::move(worker)) {
    for (const Slice &slice : slices.slices_) by_memory_[slice.memory] = &slice;
  }

private:
  void visit(const Stmt &stmt) override {
    if (const auto *allocate = stmt.as<Allocate>()) {
      const Memory &memory = allocate->memory;
      if (by_memory_.contains(memory)) return void(extents_[memory] = allocate->extents);
      if (allocate->scope == Scope::Global) return move_to_stack(memory);
    }
    if (const auto *loop = stmt.as<For>(); loop && !slices_.empty()) {
      // The loop becomes serial, since its iterations may now share one slice.
      For serial = *loop;
      serial.kind = without(loop->kind, independent_kinds);
      serial.body = rewrite(loop->body);
      return emit(std::move(serial));
    }
    auto has_moved = [&](const Access &access) {
      return by_memory_.contains(access.memory) || boxes_.contains(access.memory);
    };
    if (!any_access(stmt, has_moved)) return Rewriter::visit(stmt);
    if (stmt.as<Prefetch>()) return;
    emit(with_accesses(stmt, [&](Memory &memory, Exprs &indices) { redirect(memory, indices); }));
  }

  void move_to_stack(const Memory &memory) {
    if (memory.rank() > 0)
      return emit(Allocate{memory, Scope::Local, slices_.on_stack_.at(memory)});
    // It becomes an array of one element, since a cell takes no atomics, and no stores from an
    // inner parallel loop.
    const Memory &box = boxes_[memory] = make_memory(memory.name(), memory.type(), 1);
    emit(Allocate{box, Scope::Local, {index_constant(1)}});
  }

  void redirect(Memory &memory, Exprs &indices) {
    if (auto box = boxes_.find(memory); box != boxes_.end()) {
      memory = box->second;
      indices = {index_constant(0)};
    } else if (auto slice = by_memory_.find(memory); slice != by_memory_.end()) {
      if (slice->second->is_flat) indices = {flattened(indices, extents_.at(memory))};
      indices.push_back(worker_);
      memory = slice->second->whole;
    }
  }

  Expr flattened(const Exprs &indices, const Exprs &extents) {
    Expr offset = index_constant(0);
    for (size_t d = 0; d < extents.size(); ++d) offset = shallow(offset * extents[d] + indices[d]);
    return offset;
  }

  const ScratchSlices &slices_;
  Expr worker_;
  std::unordered_map<Memory, const Slice *> by_memory_;
  std::unordered_map<Memory, Exprs> extents_;
  std::unordered_map<Memory, Memory> boxes_; ///< For each Global of rank 0.
};

ScratchSlices::ScratchSlices(const Block &body, PassContext &context) {
  std::vector<Slice> locals;
  walk(body, [&](const Stmt &stmt) {
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Local)
      locals.push_back({allocate->memory, stmt.location(), allocate->extents});
  });
  add_constant(locals, body, context);
}

std::optional<ScratchSlices> ScratchSlices::of(const Nest &nest, const Expr &runs, Writer &host,
                                               PassContext &context,
                                               const std::function<void(const For &)> &emit_loop) {
  std::unordered_set<const Stmt *> always_reached;
  for (const Stmt &stmt : nest.body) {
    if (jumps_in({stmt}).any()) break;
    always_reached.insert(&stmt);
  }
  ScratchSlices slices;
  std::vector<Slice> constant;
  Block measured;
  walk(nest.body, [&](const Stmt &stmt) {
    const auto *allocate = stmt.as<Allocate>();
    if (!allocate) return;
    auto is_invariant = [&](const Expr &e) { return nest.is_invariant(e); };
    if (std::optional<Exprs> bound = constant_bound(*allocate, host.ranges)) {
      constant.push_back({allocate->memory, stmt.location(), *bound});
    } else if (always_reached.contains(&stmt) &&
               std::ranges::all_of(allocate->extents, is_invariant)) {
      Slice &slice = slices.slices_.emplace_back(Slice{allocate->memory, stmt.location()});
      for (const Expr &extent : allocate->extents)
        slice.extents.push_back(select(runs, extent, index_constant(0)));
    } else {
      measured.push_back(stmt);
    }
  });

  if (!measured.empty()) {
    std::optional<Exprs> counts = bound_allocations(nest, measured, host, emit_loop);
    if (!counts) return std::nullopt;
    for (size_t i = 0; i < measured.size(); ++i)
      slices.slices_.push_back(
          {measured[i].get<Allocate>().memory, measured[i].location(), {(*counts)[i]}, true});
  }
  slices.add_constant(constant, nest.body, context);
  return slices;
}

void ScratchSlices::add_constant(const std::vector<Slice> &candidates, const Block &body,
                                 PassContext &context) {
  std::multimap<double, Slice> by_size;
  for (const Slice &slice : candidates)
    by_size.emplace(constant_bytes(slice.memory, slice.extents), slice);
  int64_t max_stack_bytes = Chip::of(context.target).costs.thread_stack_bytes;
  std::unordered_map<Memory, Memory> holders = find_reusable_arrays(body);
  double used = 0;
  for (auto &[size, slice] : by_size) {
    // A cell lives in a register, and the back end gives a dead array's slot to a later one.
    auto holder = holders.find(slice.memory);
    bool is_free =
        slice.extents.empty() || (holder != holders.end() && on_stack_.contains(holder->second));
    if (!is_free) used += size;
    if (is_free || used <= double(max_stack_bytes)) {
      on_stack_[slice.memory] = slice.extents;
      continue;
    }
    context.remark(slice.at, quote(slice.memory.name()), " does not fit in the ", max_stack_bytes,
                   " bytes of a GPU thread's stack, so each call allocates global memory for it");
    slices_.push_back(std::move(slice));
  }
}

Expr ScratchSlices::max_threads(Writer &host) const {
  Expr total = index_constant(0);
  for (const Slice &slice : slices_) {
    Expr size = index_constant(bytes(slice.memory.type().element));
    for (const Expr &extent : slice.extents) size = host.times(size, extent);
    total = host.let("bytes", min(total + size, budget_bytes));
  }
  return host.let("max_threads", budget_bytes / max(total, 1));
}

void ScratchSlices::allocate(Writer &host, const Expr &threads) {
  for (Slice &slice : slices_) {
    Exprs extents = slice.extents;
    extents.push_back(threads);
    slice.whole = make_memory(slice.memory.name(), slice.memory.type(), int(extents.size()));
    host.emit(Stmt(Allocate{slice.whole, Scope::Global, std::move(extents)}, slice.at));
  }
}

Block ScratchSlices::apply(const Block &body, const Expr &worker) const {
  return Slicer(*this, worker).rewrite(body);
}

} // namespace heddle::ir
