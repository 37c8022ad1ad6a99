#include "Transforms/Cpu/LoopFission.h"

#include "Analysis/Uniformity.h"
#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Cpu/ThreadGuards.h"
#include "Transforms/Cpu/WarpEmulation.h"
#include "Transforms/Spmd/ConvergentOps.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_structure(const Stmt &stmt, const ConvergentOps &convergent) {
  return convergent.holds_one(stmt) || convergent.may_jump(stmt);
}

/// Finds the memories that are written under a branch or a loop inside a region. Every thread runs
/// that code, so each needs a copy of its own.
void find_written_in_regions(const Block &block, const ConvergentOps &convergent,
                             std::vector<Memory> &written) {
  for (const Stmt &stmt : block) {
    if (is_structure(stmt, convergent)) {
      for_each_block(
          stmt, [&](const Block &inner) { find_written_in_regions(inner, convergent, written); });
    } else if (!stmt.as<Store>()) {
      walk({stmt}, [&](const Stmt &nested) {
        for_each_access(nested, [&](const Access &access) {
          if (access.writes() && !access.is_atomic()) written.push_back(access.memory);
        });
        // A reduction may write its cell even if the body has no store to it.
        if (const auto *loop = nested.as<For>())
          for (const Reduction &reduction : loop->reductions) written.push_back(reduction.cell);
      });
    }
  }
}

std::vector<Memory> written_in_regions(const Block &body, const ConvergentOps &convergent) {
  std::vector<Memory> written;
  find_written_in_regions(body, convergent, written);
  return written;
}

/// Gathers statements into regions. A uniform statement stays outside, and runs once before the
/// region that is being gathered.
class Splitter final : public Rewriter {
public:
  Splitter(const Launch &launch, int warp_size, bool splits_at_warp_ops)
      : launch_(launch), warp_size_(warp_size), convergent_(launch.body, splits_at_warp_ops),
        uniformity_(launch, written_in_regions(launch.body, convergent_)) {}

private:
  Block build(const Body &emit_body) override {
    return Rewriter::build([&] {
      emit_body();
      end_region();
    });
  }

  void visit(const Stmt &stmt) override {
    if (const auto *barrier = stmt.as<Barrier>())
      return barrier->vote ? exchange(expand_vote(*barrier, location())) : end_region();
    if (const auto *warp = stmt.as<Warp>(); warp && convergent_.holds_one(stmt))
      return exchange(expand_warp(*warp, launch_, warp_size_, location()));
    if (is_structure(stmt, convergent_)) {
      if (const auto *scoped = stmt.as<Scoped>()) return splice(scoped->body);
      end_region();
      return Rewriter::visit(stmt);
    }
    if (allocates_shared(stmt)) {
      const auto &[memory, scope, extents] = stmt.get<Allocate>();
      // Shared memory of rank 0 becomes Global, because a Local of rank 0 is a cell, which threads
      // cannot share.
      bool is_fixed =
          scope == Scope::Shared && !extents.empty() && std::ranges::all_of(extents, is_constant);
      return emit(Allocate{memory, is_fixed ? Scope::Local : Scope::Global, extents});
    }
    // A region with warp operations is split again for each warp, where values cross in registers.
    if (is_solo_loop(stmt, launch_) || (!has_warp_ops_ && is_for_few_threads(stmt, launch_))) {
      end_region();
      add_to_region(stmt);
      return end_region();
    }
    if (!is_uniform(stmt)) return add_to_region(stmt);
    // A bounds check in the region may be what proves an index.
    auto must_follow_region = [&](const Access &access) {
      return has_ordered_effects_ || (has_checks_ && !access.indices.empty()) ||
             (access.writes() ? touched_ : written_).contains(access.memory);
    };
    if (any_access(stmt, must_follow_region) || (has_ordered_effects_ && is_bounds_check(stmt)))
      end_region();
    emit(stmt);
  }

  bool is_uniform(const Stmt &stmt) const {
    if (const auto *let = stmt.as<Let>()) return !uniformity_.varies(let->variable);
    if (const auto *load = stmt.as<Load>()) return !uniformity_.varies(load->variable);
    if (const auto *allocate = stmt.as<Allocate>()) return !uniformity_.varies(allocate->memory);
    if (is_bounds_check(stmt)) return !uniformity_.diverges(stmt);
    if (const auto *hint = stmt.as<Prefetch>())
      return !uniformity_.varies(hint->memory) && !uniformity_.diverges(stmt);
    const auto *store = stmt.as<Store>();
    return store && !uniformity_.varies(store->memory) && !uniformity_.diverges(stmt);
  }

  void exchange(const WarpEmulation &parts) {
    for (const Stmt &stmt : parts.set_up) emit(stmt);
    for (const Stmt &stmt : parts.send) add_to_region(stmt);
    end_region();
    for (const Stmt &stmt : parts.combine) emit(stmt);
    for (const Stmt &stmt : parts.receive) add_to_region(stmt);
  }

  void add_to_region(const Stmt &stmt) {
    region_.push_back(stmt);
    walk({stmt}, [&](const Stmt &inner) {
      for_each_access(inner, [&](const Access &access) {
        touched_.insert(access.memory);
        if (access.writes()) written_.insert(access.memory);
      });
      has_ordered_effects_ |= has_ordered_effect(inner);
      has_checks_ |= is_bounds_check(inner);
      has_warp_ops_ |= effects(inner).convergent;
    });
  }

  void end_region() {
    if (region_.empty()) return;
    Location start = region_.front().location();
    emit(Stmt(Scoped{std::exchange(region_, {})}, start));
    touched_ = {};
    written_ = {};
    has_ordered_effects_ = has_checks_ = has_warp_ops_ = false;
  }

  const Launch &launch_;
  int warp_size_;
  ConvergentOps convergent_;
  Uniformity uniformity_;
  Block region_;
  std::unordered_set<Memory> touched_, written_; ///< What `region_` touches and writes.
  bool has_ordered_effects_ = false, has_checks_ = false, has_warp_ops_ = false;
};

} // namespace

Allocate for_each_thread(const Launch &launch, const std::string &name, Type type, Exprs extents) {
  extents.push_back(thread_count(launch));
  bool is_small = true;
  for (int64_t count = 1; const Expr &extent : extents) {
    int64_t length = constant_int(extent).value_or(-1);
    is_small = is_small && length >= 0 && length <= max_block_threads &&
               (count *= length) <= max_block_threads;
  }
  return {make_memory(name, type, int(extents.size())), is_small ? Scope::Local : Scope::Global,
          std::move(extents)};
}

bool is_solo_loop(const Stmt &stmt, const Launch &launch) {
  const auto *branch = stmt.as<If>();
  if (!branch || !branch->else_body.empty() || !branch->condition.is(Op::Eq)) return false;
  const Expr &who = branch->condition[0];
  bool is_number =
      who == launch.thread || std::ranges::any_of(thread_axes, [&](Axis axis) {
        return who == launch.variable(axis) && std::ranges::all_of(thread_axes, [&](Axis other) {
                 return other == axis || constant_int(launch.extent(other)) == 1;
               });
      });
  return is_number && constant_int(branch->condition[1]) == 0 &&
         any_stmt(branch->then_body, is_loop) && !effects(branch->then_body).convergent;
}

Block split_into_regions(const Launch &launch, int warp_size, bool splits_at_warp_ops) {
  return Splitter(launch, warp_size, splits_at_warp_ops).rewrite(launch.body);
}

} // namespace heddle::ir
