// storage-sync: adds the barriers that make shared memory behave as in lockstep.
//
// It leaves a barrier between any two accesses by which two threads may conflict, and no barrier in
// divergent control flow. It removes only the barriers at the edges of tile operations. It does
// nothing if `insert_barriers` is off, and needs fewer barriers after simplify. SharedAccesses.h
// collects the accesses, BarrierPlan.h plans the barriers, and this file inserts them.
//
//   store S[t] = a               store S[t] = a
//   load own = S[t]        =>    load own = S[t]
//   load b = S[63 - t]           barrier
//                                load b = S[63 - t]
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Spmd/BarrierPlan.h"
#include "Transforms/Spmd/Linearize.h"

#include <utility>

namespace heddle::ir {
namespace {

std::string describe(const Stmt &stmt) {
  std::string text;
  for_each_access(stmt, [&](const Access &access) {
    text += concat(text.empty() ? "the " : " and the ",
                   access.is_atomic() ? "atomic on "
                   : access.writes()  ? "store to "
                                      : "load from ",
                   quote(access.memory.name()));
  });
  return stmt.location().known() ? concat(text, " at ", stmt.location()) : text;
}

/// A tile operation acts as if between barriers, so no thread may pass its edge while another has
/// yet to fail or to print. Puts a real barrier at such edges.
class EdgeKeeper final : public Rewriter {
public:
  explicit EdgeKeeper(const Launch &launch) : uniformity_(launch) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Barrier>()) {
      if (std::exchange(is_pending_, false) && is_tile_edge(stmt)) emit(Barrier());
      return emit(stmt);
    }
    const auto *require = stmt.as<Require>();
    bool acts =
        require ? uniformity_.varies(require->condition) : any_stmt({stmt}, has_side_effects);
    is_pending_ |= acts && is_loop(stmt);
    any_stmt({stmt}, is_tile_edge) ? Rewriter::visit(stmt) : emit(stmt);
    is_pending_ |= acts;
  }

  Block build(const Body &emit_body) override {
    bool before = is_pending_;
    Block block = Rewriter::build(emit_body);
    is_pending_ = before;
    return block;
  }

  Uniformity uniformity_;
  bool is_pending_ = false; ///< A thread may have failed or printed since the last barrier.
};

class Inserter final : public Rewriter {
public:
  Inserter(const BarrierPlan &plan, PassContext &context) : plan_(plan), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    if (auto planned = plan_.find(next_position_++); planned != plan_.end())
      insert(planned->second);
    if (!is_tile_edge(stmt)) Rewriter::visit(stmt);
  }

  void insert(const PlannedBarrier &barrier) {
    const Location &at = barrier.later->location();
    emit(Stmt(Barrier(), at));
    context_.remark(at, describe(*barrier.later), " must wait for ", describe(*barrier.earlier),
                    barrier.divergence == Divergence::None ? ", so a barrier stands between them"
                    : barrier.divergence == Divergence::Branch
                        ? ", so a barrier splits a branch that only some threads take"
                        : ", so a barrier makes all threads stay in a loop until the last is done");
  }

  const BarrierPlan &plan_;
  PassContext &context_;
  int next_position_ = 0;
};

class StorageSync final : public Rewriter {
public:
  StorageSync(const Function &function, PassContext &context)
      : ranges_(function), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    const auto *launch = stmt.as<Launch>();
    if (!launch) return Rewriter::visit(stmt);
    Launch synced = *launch;
    bool has_tiles = any_stmt(launch->body, is_tile_edge);
    if (has_tiles && any_stmt(launch->body, has_side_effects))
      synced.body = EdgeKeeper(*launch).rewrite(launch->body);
    if (has_tiles || std::ranges::any_of(launch->body, allocates_shared)) {
      Uniformity uniformity(synced);
      SharedAccesses accesses = collect_accesses(synced, uniformity, ranges_);
      BarrierPlan plan = plan_barriers(synced, accesses, uniformity, ranges_);
      synced.body = Inserter(plan, context_).rewrite(synced.body);
    }
    emit(linearize(synced, Convergence::BarriersOnly));
  }

  Ranges ranges_;
  PassContext &context_;
};

} // namespace

Function storage_sync(const Function &function, PassContext &context) {
  if (!context.insert_barriers) return function;
  return StorageSync(function, context).rewrite(function);
}

} // namespace heddle::ir
