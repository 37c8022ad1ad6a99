// trim-loops: turns a guard on a loop's variable into the loop's bounds.
//
// It finds most after simplify. It leaves alone the loops inside SIMD lanes, whose
// bounds would then differ from lane to lane. A loop that is left with one iteration, or with
// little but atomics, loses its lanes.
//
//   for t in 0..256 { if t < half { ... } }   =>   for t in 0..min(256, half) { ... }
#include "Analysis/Linear.h"
#include "Analysis/RangeChecks.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/ScalarAtomics.h"
#include "Transforms/Cpu/ThreadGuards.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

const If *only_branch(const Block &block) {
  const If *branch = block.size() == 1 ? block[0].as<If>() : nullptr;
  return branch && branch->else_body.empty() ? branch : nullptr;
}

const If *guard_of(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  if (!loop || constant_int(loop->step) != 1) return nullptr;
  // A later start would move the runs of a serial sum, and so change how it rounds.
  if (has_long_sum(stmt) && !is_independent(loop->kind)) return nullptr;
  return only_branch(loop->body);
}

class Trimmer final : public Rewriter {
public:
  explicit Trimmer(const Function &function) : ranges_(function) {}

private:
  void visit(const Stmt &stmt) override {
    // In a launch, threads would start the loop at different iterations, out of lockstep.
    if (stmt.as<Launch>()) return emit(stmt);
    if (!stmt.as<For>()) return Rewriter::visit(stmt);
    For loop = stmt.get<For>();
    if (guard_of(stmt)) {
      loop.body = trim_guards(stmt.get<For>().body, loop);
      lengthen_step(loop);
    }
    // One iteration needs no lanes.
    if (range_of_difference(loop.end, loop.begin, ranges_).high <= 1 &&
        constant_int(loop.step) == 1 && loop.reductions.empty())
      loop.kind = without(loop.kind, Loop::Vectorize);
    if (!takes_lanes(loop)) loop.body = rewrite(loop.body);
    emit(std::move(loop));
  }

  /// Turns a guard such as `i % 32 == 0` into the step.
  static void lengthen_step(For &loop) {
    const If *guard = only_branch(loop.body);
    std::optional<int64_t> step =
        guard ? step_where(guard->condition, loop.variable) : std::nullopt;
    if (!step || constant_int(loop.begin) != 0) return;
    loop.begin = guard->condition[1];
    loop.step = int_constant(loop.step.type(), *step);
    loop.body = Block(guard->then_body);
  }

  /// What is left of a body that is a nest of guards.
  Block trim_guards(const Block &body, For &loop) {
    const If *guard = only_branch(body);
    if (!guard) return body;
    Expr rest = trim(guard->condition, loop, 4);
    Block inner = trim_guards(guard->then_body, loop);
    return rest ? Block{Stmt(If{rest, std::move(inner)}, body[0].location())} : inner;
  }

  /// Moves the range checks in a condition into the loop's bounds, and returns what is left, if
  /// any.
  Expr trim(const Expr &condition, For &loop, int reach) {
    if (condition.is(Op::Likely)) {
      Expr rest = trim(condition[0], loop, reach);
      return rest ? fold(Op::Likely, {rest}) : rest;
    }
    if (condition.is(Op::And) && reach > 0) {
      Expr left = trim(condition[0], loop, reach - 1);
      return both(left, trim(condition[1], loop, reach - 1));
    }
    auto check = RangeCheck::of(condition, loop.variable, Dependents({loop.variable}), ranges_);
    if (!check || !check->is_exact) return condition;
    if (check->high) loop.end = shallow(min(loop.end, check->high - check->offset));
    if (check->low) loop.begin = shallow(max(loop.begin, check->low - check->offset));
    return {};
  }

  Ranges ranges_;
};

} // namespace

Function trim_loops(const Function &function, PassContext &) {
  bool has_guard = any_stmt(function.body(), guard_of);
  return scalarize_atomic_loops(has_guard ? Trimmer(function).rewrite(function) : function);
}

} // namespace heddle::ir
