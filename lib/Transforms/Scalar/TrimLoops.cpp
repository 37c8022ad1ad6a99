// trim-loops: turns a guard on a loop's variable into the loop's bounds.
//
// It finds most after simplify. It leaves alone the loops inside SIMD lanes, whose
// bounds would then differ from lane to lane.
//
//   for t in 0..256 { if t < half { ... } }   =>   for t in 0..min(256, half) { ... }
#include "Analysis/Linear.h"
#include "Analysis/RangeChecks.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

const If *guard_of(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  if (!loop || constant_int(loop->step) != 1 || loop->body.size() != 1) return nullptr;
  // A later start would move the runs of a serial sum, and so change how it rounds.
  if (has_long_sum(stmt) && !is_independent(loop->kind)) return nullptr;
  const auto *guard = loop->body[0].as<If>();
  return guard && guard->else_body.empty() ? guard : nullptr;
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
    if (const If *guard = guard_of(stmt)) {
      Expr rest = trim(guard->condition, loop, 4);
      loop.body = rest ? Block{Stmt(If{rest, guard->then_body}, loop.body[0].location())}
                       : guard->then_body;
    }
    // One iteration needs no lanes.
    if (range_of_difference(loop.end, loop.begin, ranges_).high <= 1 &&
        constant_int(loop.step) == 1 && loop.reductions.empty())
      loop.kind = without(loop.kind, Loop::Vectorize);
    if (!takes_lanes(loop)) loop.body = rewrite(loop.body);
    emit(std::move(loop));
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
  if (!any_stmt(function.body(), guard_of)) return function;
  return Trimmer(function).rewrite(function);
}

} // namespace heddle::ir
