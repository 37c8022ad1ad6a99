// vectorize: puts the iterations of each Vectorize loop on SIMD lanes, whatever its body, unless
// scalar code is faster.
//
// It leaves no Vectorize loop, and ends with blend_stores. A loop that is also Parallel stays
// parallel. The masked tail below is one of several that the planner chooses between.
//
//   for i in 0..n vectorize        for k in 0..whole step 32
//     B[i] = A[i] + 1        =>      B[ramp(k, 1)] = A[ramp(k, 1)] + 1
//                                  for k in whole..n step 8
//                                    the same, under the mask ramp(0, 1) < n - k
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/Guards.h"
#include "Transforms/Cpu/BlendStores.h"
#include "Transforms/Cpu/Vectorize/Factor.h"
#include "Transforms/Cpu/Vectorize/Narrow.h"
#include "Transforms/Cpu/Vectorize/OpenLoops.h"
#include "Transforms/Cpu/Vectorize/Remarks.h"
#include "Transforms/Cpu/Vectorize/StageWriter.h"
#include "Transforms/Cpu/Vectorize/Unmask.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// No loop inside a Vectorize loop becomes a task, and lower-sums must see that they run in order.
class Serializer final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (!is_loop_with(stmt, Loop::Parallel)) return Rewriter::visit(stmt);
    For loop = stmt.get<For>();
    loop.kind = without(loop.kind, Loop::Parallel);
    loop.body = rewrite(loop.body);
    emit(std::move(loop));
  }
};

class Vectorizer final : public Rewriter {
public:
  Vectorizer(const Function &function, PassContext &context)
      : ranges_(function), alignments_(function), shapes_(function, ranges_),
        interface_(*function.interface()), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    const auto *load = stmt.as<Load>();
    if (load ? !load->indices.empty() && loops_.depth() > 0
             : stmt.as<Let>() && loaded_.are_used_by(stmt))
      loaded_.add_bindings(stmt);
    if (stmt.as<Let>()) facts_.assume(stmt);
    if (const auto *allocate = stmt.as<Allocate>()) loops_.declare(*allocate);
    if (!is_loop(stmt) && !stmt.as<Task>()) return Rewriter::visit(stmt);
    Facts::Scope scope(facts_);
    facts_.assume(stmt);
    if (const auto *task = stmt.as<Task>()) {
      size_t chunked = has_few_long_chunks(*task);
      chunk_loops_ += chunked;
      Rewriter::visit(stmt);
      chunk_loops_ -= chunked;
      return;
    }

    loops_.enter(stmt);
    emit(loops_.leave(build([&] { visit_loop(stmt); })));
  }

  /// True if the task is one loop whose iterations are few, and each worth a thread. The end of a
  /// vector loop in such an iteration takes little of its time.
  bool has_few_long_chunks(const Task &task) {
    const auto *loop = task.body.empty() ? nullptr : task.body.back().as<For>();
    return loop && loop->kind == Loop::Serial && constant_int(task.grain) == 1 &&
           std::ranges::count_if(task.body, is_loop) == 1 &&
           ranges_.of(task.count).high <= max_chunks;
  }

  void visit_loop(const Stmt &stmt) {
    if (!is_loop_with(stmt, Loop::Vectorize)) return Rewriter::visit(stmt);
    if (takes_lanes(stmt.get<For>())) return vectorize_loop(stmt);
    remark_yields_lanes(context_, location());
    emit_scalar(stmt.get<For>());
  }

  void emit_scalar(For loop) {
    loop.kind = without(loop.kind, Loop::Vectorize);
    loop.body = rewrite(Serializer().rewrite(loop.body));
    emit(std::move(loop));
  }

  /// A short inner loop is unrolled too, as unroll-short does if it is not marked Vectorize.
  void leave_scalar(const Stmt &stmt, const Trips &trips) {
    const For &loop = stmt.get<For>();
    if (!trips.exact || *trips.exact > max_unrolled_trips || !trips.is_repeated ||
        has_long_sum(stmt) || any_stmt(loop.body, is_loop) || jumps_in(loop.body).any())
      return emit_scalar(loop);
    for (int64_t k = 0; k < *trips.exact; ++k)
      emit(clone(loop.body, {{{loop.variable, loop.begin + loop.step * k}}}));
  }

  /// The loop gets a quick version for its usual case, and if need be a short one for the others.
  void vectorize_loop(const Stmt &stmt) {
    const For &original = stmt.get<For>();
    const Chip &chip = Chip::of(context_.target);
    Expr trips = count_trips(original, ranges_), count = shallow(trips);
    std::optional<KeptLanes> kept = loops_.keep_lanes();
    Trips known{.exact = constant_int(count),
                .most = int64_t(ranges_.of(trips).high),
                .is_repeated = loops_.depth() > 1 + chunk_loops_,
                .is_erratic = loaded_.contains(trips),
                .is_settled_outside = count == trips && loops_.settles(count),
                .keeps_lanes = kept.has_value()};

    // The guards of bounds checks cost little, except in a loop that may be short.
    Expr is_usual;
    Stmt usual = stmt;
    bool may_copy = !is_long_body(original.body);
    if (known.is_repeated && may_copy) {
      InvariantGuards guards(stmt);
      usual = guards.without_checks();
      for (const Expr &condition : guards.conditions())
        is_usual = both(is_usual, shallow(condition));
    }
    usual = with_blocks(usual, {factor_sums(merge_stores(usual.get<For>().body))});
    const For &loop = usual.get<For>();
    Uniformity uniformity(loop);
    std::optional<SmallIndices> small;
    if (may_copy) small = assume_small_indices(loop, uniformity, ranges_);
    if (small) is_usual = both(is_usual, small->condition);

    LanePlan plan = plan_lanes(loop, uniformity, context_.target);
    StageWriter writer(loop, location(), count, known.most, plan.element_bits, uniformity,
                       {chip, shapes_, small ? *small->ranges : ranges_, alignments_},
                       find_safe_loads(loop, uniformity, interface_, facts_));
    LoopPlan chosen =
        plan_stages(loop, plan, known, chip, std::bind_front(&StageWriter::estimate, &writer));
    const std::vector<Stage> &stages = chosen.stages;
    if (stages[0].kind == Stage::Kind::Scalar) {
      context_.choices.add(Choice::ScalarLoop);
      remark_scalar_loop(context_, location(),
                         writer.estimate({Stage::Kind::Whole, plan.tail_lanes}));
      return leave_scalar(stmt, known);
    }
    report(loop, stages, writer);
    if (kept) context_.choices.add(Choice::KeptLanes);
    if (chosen.most_if_scalar > 0) context_.choices.add(Choice::ScalarIfShort);
    if (chosen.most_if_scalar > 0 && known.is_settled_outside)
      loops_.copy_for_short(count, std::exchange(chosen.most_if_scalar, 0));
    Block quick = writer.write(chosen, std::move(kept));
    if (!is_usual) return emit(quick);

    Uniformity checked(original);
    Stage masked = {Stage::Kind::Masked, std::min(plan.tail_lanes, stages[0].lanes)};
    Block general = StageWriter(original, location(), count, known.most, plan.element_bits, checked,
                                {chip, shapes_, ranges_, alignments_})
                        .write({.stages = {masked}});
    emit(If{fold(Op::Likely, {is_usual}), std::move(quick), std::move(general)});
  }

  void report(const For &loop, const std::vector<Stage> &stages, StageWriter &writer) {
    walk(loop.body, [&](const Stmt &inner) {
      if (inner.as<For>() && is_independent(inner.get<For>().kind))
        context_.remark(inner.location(),
                        "this loop runs serially in each SIMD lane of the loop at ", location());
    });
    remark_scattered(context_, writer.estimate(stages[0]));
    context_.choices.bits |= writer.choices(stages).bits;
    for (size_t i = 1; i < stages.size(); ++i) context_.choices.add(choice_of(stages[i]));
  }

  Ranges ranges_;
  Alignments alignments_;
  ArrayShapes shapes_;
  const Interface &interface_;
  Facts facts_{ranges_, Budget::small()}; ///< What the loops around the visited statement ensure.
  PassContext &context_;
  OpenLoops loops_;
  size_t chunk_loops_ = 0; ///< The open loops that go over a task's few long chunks.
  Dependents loaded_;      ///< What a loop has read from arrays.
};

} // namespace

Function vectorize(const Function &function, PassContext &context) {
  return blend_stores(Vectorizer(function, context).rewrite(function),
                      Chip::of(context.target).vector_bits);
}

} // namespace heddle::ir
