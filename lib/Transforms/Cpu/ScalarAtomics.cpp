#include "Transforms/Cpu/ScalarAtomics.h"

#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

/// In cycles. With more work than this for each atomic, the lanes save more than the stack costs.
constexpr int64_t max_other_cost = 6;
/// The copies of the body in one iteration. Counting would cost as much as one copy.
constexpr int group_size = 4;

bool is_bound_by_atomics(const Stmt &stmt) {
  if (!is_loop_with(stmt, Loop::Vectorize) || !stmt.get<For>().reductions.empty()) return false;
  Dependents loaded;
  Block others;
  int64_t atomics = 0;
  for (const Stmt &inner : stmt.get<For>().body) {
    if (only_checks_bounds(inner)) continue;
    // A branch or a mask on the data would be mispredicted.
    if (const auto *atomic = inner.as<Atomic>()) {
      if (atomic->mask || !loaded.contains_any(atomic->indices)) return false;
      ++atomics;
      for_each_use(inner, [&](const Expr &e) { others.emplace_back(If{e}, inner.location()); });
    } else if (inner.as<Load>() || inner.as<Let>() || inner.as<Store>()) {
      if (any_access(inner, [](const Access &access) { return bool(access.mask); })) return false;
      others.push_back(inner);
    } else {
      return false;
    }
    if (effects(inner).reads || loaded.are_used_by(inner)) loaded.add_bindings(inner);
  }
  return atomics > 0 && cost_of(others) <= atomics * max_other_cost;
}

class AtomicLoopScalarizer final : public Rewriter {
public:
  explicit AtomicLoopScalarizer(const Function &function) : ranges_(function) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    if (!is_bound_by_atomics(stmt)) return Rewriter::visit(stmt);
    For loop = stmt.get<For>();
    loop.kind = without(loop.kind, Loop::Vectorize);
    // version-loops and amortize-checks look after a loop that has checks.
    if (is_independent(loop.kind) || any_stmt(loop.body, is_bounds_check))
      return emit(std::move(loop));
    Expr count = emit_let("count", count_trips(loop, ranges_)), whole = count & -group_size;
    emit_copies(loop, index_constant(0), whole, group_size);
    emit_copies(loop, whole, count, 1);
  }

  void emit_copies(const For &loop, const Expr &first, const Expr &last, int copies) {
    Expr counter = make_variable(loop.variable.name(), i64);
    Block body = build([&] {
      for (int k = 0; k < copies; ++k)
        emit(clone(loop.body, {{{loop.variable, loop.begin + (counter + k) * loop.step}}}));
    });
    emit(For{counter, first, last, index_constant(copies), Loop::Serial, {}, std::move(body)});
  }

  Ranges ranges_;
};

} // namespace

Function scalarize_atomic_loops(const Function &function) {
  if (!any_stmt(function.body(), is_bound_by_atomics)) return function;
  return AtomicLoopScalarizer(function).rewrite(function);
}

} // namespace heddle::ir
