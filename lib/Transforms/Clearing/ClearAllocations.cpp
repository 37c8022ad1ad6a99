// clear-allocations: fills new memory with zeros, unless it is written before it is read.
//
// It needs all accesses to be in bounds. It leaves no read that can see what the memory held before
// its allocation, even in a kernel with a race. UnwrittenReads.h has the proof.
//
//   global T[n]                          global T[n]
//   for i in 0..m: T[i] = A[i]     =>    for i in 0..n parallel vectorize: T[i] = 0
//   load x = T[k]                        for i in 0..m: T[i] = A[i]
//                                        load x = T[k]
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Clearing/UnwrittenReads.h"
#include "Transforms/Pass.h"

#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

/// A Local of up to this many elements is cleared at constant indices, so it can stay in registers.
constexpr int64_t max_unrolled = 64;
/// A shorter loop wastes most of a vector's lanes.
constexpr int64_t min_vectorized = 8;

/// A larger Local may be under a branch that is rarely taken, so it is not made ahead of its loop.
constexpr int64_t max_hoisted = 1 << 14;

/// Of a Local.
double element_count(const Allocate &allocate) {
  double elements = 1;
  for (const Expr &extent : allocate.extents) elements *= double(extent.bits());
  return elements;
}

bool is_small(const Allocate &allocate) { return element_count(allocate) <= max_unrolled; }

bool is_serial_loop(const Stmt &stmt) {
  return stmt.as<While>() || (stmt.as<For>() && !is_independent(stmt.get<For>().kind));
}

class Clearer final : public Rewriter {
public:
  Clearer(std::unordered_set<const Stmt *> allocations, bool is_gpu)
      : allocations_(std::move(allocations)), is_gpu_(is_gpu) {}

private:
  /// What the code around a statement has not yet used up.
  enum class Spare { Nothing, Lanes, LanesAndThreads };

  void visit(const Stmt &stmt) override {
    if (hoisted_.contains(&stmt)) return;
    if (!is_serial_loop(stmt)) return visit_in_place(stmt);
    // What an earlier iteration has left is the kernel's own data, so one clearing serves for all.
    std::vector<const Stmt *> locals;
    find_locals(stmt, locals);
    if (locals.empty()) return visit_in_place(stmt);
    emit(Scoped{build([&] {
      for (const Stmt *local : locals) {
        splice(*local);
        hoisted_.insert(local);
      }
      visit_in_place(stmt);
    })});
  }

  /// The Locals to clear that only branches and serial loops part from `stmt`.
  void find_locals(const Stmt &stmt, std::vector<const Stmt *> &locals) const {
    if (allocations_.contains(&stmt) && !hoisted_.contains(&stmt)) {
      const auto &allocate = stmt.get<Allocate>();
      if (allocate.scope == Scope::Local && !is_small(allocate) &&
          element_count(allocate) <= max_hoisted)
        locals.push_back(&stmt);
    }
    if (!is_serial_loop(stmt) && !stmt.as<If>() && !stmt.as<Scoped>()) return;
    for_each_block(stmt, [&](const Block &block) {
      for (const Stmt &inner : block) find_locals(inner, locals);
    });
  }

  void visit_in_place(const Stmt &stmt) {
    Spare outer = std::exchange(spare_, std::min(spare_, spare_within(stmt)));
    Rewriter::visit(stmt);
    spare_ = outer;
    if (allocations_.contains(&stmt)) clear(stmt.get<Allocate>());
  }

  Spare spare_within(const Stmt &stmt) const {
    if (is_launch(stmt) || stmt.as<Accumulate>() || is_loop_with(stmt, Loop::Vectorize))
      return Spare::Nothing;
    if (is_gpu_ && is_loop_with(stmt, independent_kinds)) return Spare::Nothing;
    if (stmt.as<Task>() || is_loop_with(stmt, Loop::Parallel)) return Spare::Lanes;
    return Spare::LanesAndThreads;
  }

  void clear(const Allocate &allocate) {
    ForEach fill{.extents = allocate.extents};
    for (size_t d = 0; d < fill.extents.size(); ++d)
      fill.variables.push_back(make_variable("i", i64));
    Store zero{allocate.memory, fill.variables, int_constant(allocate.memory.type(), 0)};
    fill.body = {Stmt(std::move(zero), location())};
    // A tile operation brings its own barriers, and leaves a fragment in registers.
    if (is_shared(allocate.scope)) return emit(std::move(fill));
    if (fill.extents.empty()) return emit(fill.body);

    Block nest = loop_nest(fill, loop_kinds(allocate), location());
    // An array with no elements may still have a vast outer extent.
    Expr has_elements = bool_constant(true);
    for (size_t d = 1; d < fill.extents.size(); ++d)
      has_elements = has_elements & lt(0, fill.extents[d]);
    constant_int(has_elements) == 1 ? emit(nest) : emit(If{has_elements, std::move(nest)});
  }

  std::vector<Loop> loop_kinds(const Allocate &allocate) const {
    bool is_local = allocate.scope == Scope::Local;
    std::vector<Loop> kinds(allocate.extents.size(), Loop::Serial);
    if (is_local && is_small(allocate)) return std::vector(kinds.size(), Loop::Unroll);
    // For a GPU, a loop on a grid would move a Local from the host to the device.
    if (spare_ == Spare::Nothing || allocate.memory.type().is_vector() || (is_local && is_gpu_))
      return kinds;
    if (!is_local && spare_ == Spare::LanesAndThreads) {
      kinds[0] = Loop::Parallel;
      if (is_gpu_) return std::vector(kinds.size(), Loop::Parallel);
    }
    size_t lanes = kinds.size() - 1;
    while (lanes > 0 && constant_int(allocate.extents[lanes]).value_or(INT64_MAX) < min_vectorized)
      --lanes;
    kinds[lanes] = kinds[lanes] | Loop::Vectorize;
    return kinds;
  }

  std::unordered_set<const Stmt *> allocations_, hoisted_;
  bool is_gpu_;
  Spare spare_ = Spare::LanesAndThreads;
};

void remark_on(const UnwrittenRead &found, PassContext &context) {
  const Location &at = found.read->location();
  context.remark(
      found.allocation->location(), quote(found.allocation->get<Allocate>().memory.name()),
      " is cleared, because the ", found.read->as<Atomic>() ? "atomic" : "load",
      at.known() ? concat(" at ", at) : "",
      " may read an element that was never written; to avoid that, first store to all "
      "elements, at indices that follow from loop counters or axes",
      found.needs_a_barrier ? ", and put a barrier before another thread reads them" : "");
}

} // namespace

Function clear_allocations(const Function &function, PassContext &context) {
  std::unordered_set<const Stmt *> allocations;
  for (const UnwrittenRead &found : find_unwritten_reads(function, context.insert_barriers)) {
    remark_on(found, context);
    allocations.insert(found.allocation);
  }
  if (allocations.empty()) return function;
  return Clearer(std::move(allocations), Chip::of(context.target).is_gpu()).rewrite(function);
}

} // namespace heddle::ir
