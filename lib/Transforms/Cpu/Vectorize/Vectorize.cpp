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
#include "Transforms/Cpu/Vectorize/OuterTotals.h"
#include "Transforms/Cpu/Vectorize/Remarks.h"
#include "Transforms/Cpu/Vectorize/StageWriter.h"
#include "Transforms/Cpu/Vectorize/Unmask.h"
#include "Transforms/Pass.h"

#include <deque>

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
    if (load ? !load->indices.empty() && !loops_.empty()
             : stmt.as<Let>() && loaded_.are_used_by(stmt))
      loaded_.add_bindings(stmt);
    if (stmt.as<Let>()) facts_.assume(stmt);
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      cells_.insert(allocate->memory);
    if (!is_loop(stmt) && !stmt.as<Task>()) return Rewriter::visit(stmt);
    Facts::Scope scope(facts_);
    facts_.assume(stmt);
    if (stmt.as<Task>()) return Rewriter::visit(stmt);

    const OpenLoop &open = loops_.emplace_back(stmt);
    Block code = build([&] { visit_loop(stmt); });
    emit(open.before);
    open.is_long ? emit(If{open.is_long, std::move(code), open.if_short}) : emit(code);
    emit(open.after);
    loops_.pop_back();
  }

  void visit_loop(const Stmt &stmt) {
    if (!is_loop_with(stmt, Loop::Vectorize)) return Rewriter::visit(stmt);
    if (takes_lanes(stmt.get<For>())) return vectorize_loop(stmt);
    remark_yields_lanes(context_, location());
    emit_scalar(stmt.get<For>(), stmt.get<For>().body);
  }

  /// Keeps the lanes of the innermost loop's reductions through as many loops as can be.
  std::optional<KeptLanes> keep_lanes() {
    std::optional<KeptLanes> kept;
    auto is_local = [&](const Reduction &each) { return cells_.contains(each.cell); };
    for (auto inner = loops_.rbegin(), outer = inner + 1; outer != loops_.rend(); inner = outer++) {
      auto totals = outer_totals(outer->stmt, inner->stmt,
                                 kept ? kept->totals : inner->stmt.get<For>().reductions);
      if (!totals || !std::ranges::all_of(*totals, is_local)) break;
      kept = {*std::move(totals), &outer->before, &outer->after};
    }
    return kept;
  }

  void emit_scalar(For loop, const Block &body) {
    loop.kind = without(loop.kind, Loop::Vectorize);
    loop.body = rewrite(Serializer().rewrite(body));
    emit(std::move(loop));
  }

  /// True if the loop around this one is small, holds no other, and does not change `trips`.
  bool is_settled_outside(const Stmt &stmt, const Expr &trips) const {
    constexpr int64_t max_copied_cost = 64;
    const auto *outer = loops_.size() > 1 ? loops_.end()[-2].stmt.as<For>() : nullptr;
    if (!outer || outer->kind != Loop::Serial) return false;
    Block others = outer->body;
    if (std::erase(others, stmt) != 1 || any_stmt(others, is_loop) ||
        cost_of(others) > max_copied_cost)
      return false;
    Dependents changing({outer->variable});
    changing.add_bindings_in(others);
    return !changing.contains(trips);
  }

  /// Copies the loop around this one, and makes this one scalar in the copy.
  void choose_outside(const Stmt &stmt, const Expr &trips, int64_t most_if_scalar) {
    OpenLoop &outer = loops_.end()[-2];
    Block body = outer.stmt.get<For>().body;
    std::ranges::replace(body, stmt,
                         Stmt(scalar_copy(stmt.get<For>(), trips, most_if_scalar), location()));
    outer.is_long = lt(most_if_scalar, trips);
    outer.if_short = clone({with_blocks(outer.stmt, {std::move(body)})});
  }

  void emit_unrolled(const For &loop, int64_t count) {
    for (int64_t k = 0; k < count; ++k)
      emit(clone(loop.body, {{{loop.variable, loop.begin + loop.step * k}}}));
  }

  /// The loop gets a quick version for its usual case, and if need be a short one for the others.
  void vectorize_loop(const Stmt &stmt) {
    const For &original = stmt.get<For>();
    const Chip &chip = Chip::of(context_.target);
    Expr trips = count_trips(original, ranges_), count = shallow(trips);
    std::optional<KeptLanes> kept = keep_lanes();
    Trips known{.exact = constant_int(count),
                .most = int64_t(ranges_.of(trips).high),
                .is_repeated = loops_.size() > 1,
                .is_erratic = loaded_.contains(trips),
                .is_settled_outside = count == trips && is_settled_outside(stmt, trips),
                .keeps_lanes = kept.has_value()};

    // The guards of bounds checks cost little, except in a loop that may be short.
    Expr is_usual;
    Stmt usual = stmt;
    if (known.is_repeated) {
      InvariantGuards guards(stmt);
      usual = guards.without_checks();
      for (const Expr &condition : guards.conditions())
        is_usual = both(is_usual, shallow(condition));
    }
    usual = with_blocks(usual, {factor_sums(merge_stores(usual.get<For>().body))});
    const For &loop = usual.get<For>();
    Uniformity uniformity(loop);
    std::optional<SmallIndices> small = assume_small_indices(loop, uniformity, ranges_);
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
      if (known.exact && *known.exact <= max_unrolled_trips && known.is_repeated &&
          !has_long_sum(stmt) && !any_stmt(original.body, is_loop) &&
          !jumps_in(original.body).any())
        return emit_unrolled(original, *known.exact);
      return emit_scalar(original, original.body);
    }
    report(loop, stages, writer);
    if (kept) context_.choices.add(Choice::KeptLanes);
    if (chosen.most_if_scalar > 0) context_.choices.add(Choice::ScalarIfShort);
    if (chosen.most_if_scalar > 0 && known.is_settled_outside)
      choose_outside(stmt, trips, std::exchange(chosen.most_if_scalar, 0));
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
  struct OpenLoop {
    Stmt stmt;
    Block before = {}, after = {}; ///< What the vector loops inside it have moved out.
    /// If there is such a test, `if_short` replaces the loop where the test fails.
    Expr is_long = {};
    Block if_short = {};
  };
  std::deque<OpenLoop> loops_; ///< Those around the visited statement, outermost first.
  std::unordered_set<Memory> cells_;
  Dependents loaded_; ///< What a loop has read from arrays.
};

} // namespace

Function vectorize(const Function &function, PassContext &context) {
  return blend_stores(Vectorizer(function, context).rewrite(function),
                      Chip::of(context.target).vector_bits);
}

} // namespace heddle::ir
