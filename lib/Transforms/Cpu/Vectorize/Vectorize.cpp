// vectorize: puts the iterations of each Vectorize loop on SIMD lanes, whatever its body.
//
// It leaves no Vectorize loop. A loop that is also Parallel stays parallel.
//
//   for i in 0..n vectorize        for k in 0..whole step 32
//     B[i] = A[i] + 1        =>      B[ramp(k, 1)] = A[ramp(k, 1)] + 1
//                                  for k in whole..n step 8
//                                    the same, under the mask ramp(0, 1) < n - k
#include "Analysis/Trips.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Gathers.h"
#include "Transforms/Cpu/Vectorize/Narrow.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Cpu/Vectorize/Widener.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// The first `count` lanes, as a mask for elements of this width.
Expr lanes_before(const Expr &count, int lanes, int element_bits) {
  DType type = integer_type(element_bits, true);
  return lt(ramp(int_constant(type, 0), int_constant(type, 1), lanes),
            cast(type, min(count, lanes)));
}

class Vectorizer final : public Rewriter {
public:
  Vectorizer(const Function &function, PassContext &context)
      : ranges_(function), alignments_(function), gathers_(function, context), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    if (!is_loop_with(stmt, Loop::Vectorize)) return Rewriter::visit(stmt);
    const For &loop = stmt.get<For>();
    if (takes_lanes(loop)) return vectorize_loop(loop);
    remark_yields_lanes(context_, location());
    For outer = loop;
    outer.kind = without(loop.kind, Loop::Vectorize);
    outer.body = rewrite(loop.body);
    emit(std::move(outer));
  }

  void vectorize_loop(const For &loop) {
    walk(loop.body, [&](const Stmt &inner) {
      if (inner.as<For>() && is_independent(inner.get<For>().kind))
        context_.remark(inner.location(),
                        "this loop runs serially in each SIMD lane of the loop at ", location());
    });
    Uniformity uniformity(loop);
    LanePlan plan = plan_lanes(loop, uniformity, context_.target);
    std::optional<SmallIndices> small = assume_small_indices(loop, uniformity, ranges_);
    Block quick =
        build([&] { emit_loops(loop, uniformity, small ? *small->ranges : ranges_, plan); });
    gathers_.add_for(quick);
    if (!small) {
      for (const Stmt &stmt : quick) emit(stmt);
      return;
    }

    // The version for large indices rarely runs, so its code is kept short.
    LanePlan compact = {plan.element_bits, plan.tail_lanes, plan.tail_lanes, true};
    Block general = build([&] { emit_loops(loop, uniformity, ranges_, compact); });
    emit(If{fold(Op::Likely, {small->condition}), std::move(quick), std::move(general)});
  }

  void emit_loops(const For &loop, const Uniformity &uniformity, Ranges &ranges, LanePlan plan) {
    Expr trips = count_trips(loop, ranges_), count = shallow(trips);
    WideInt most = ranges_.of(trips).high;
    std::optional<int64_t> known = constant_int(count);
    auto fills = [&](int lanes) { return known && *known % lanes == 0; };
    if (most < plan.lanes) {
      // A short loop needs only one masked iteration.
      plan.lanes = std::max(2, int(std::bit_ceil(unsigned(most))));
      plan.one_body = true;
    }

    Widener widener(loop, uniformity, ranges, alignments_, Chip::of(context_.target));
    Expr zero = index_constant(0);
    Loop kind = has(loop.kind, Loop::Parallel) ? Loop::Parallel : Loop::Serial;
    auto emit_masked = [&](const Expr &first, const Expr &last, int lanes, Loop kind) {
      LaneGroup group = start_group(loop, lanes);
      if (!fills(lanes)) group.mask = lanes_before(last - group.counter, lanes, plan.element_bits);
      emit_loop(loop, group, first, last, kind, widener.widen(group).block);
    };
    if (plan.one_body) return emit_masked(zero, count, plan.lanes, kind);

    LaneGroup group = start_group(loop, plan.lanes);
    group.may_assume = true;
    ranges.declare(group.counter, {0, most});
    auto [block, premise] = widener.widen(group);
    if (!premise) {
      Expr whole = count & -plan.lanes;
      emit_loop(loop, group, zero, whole, kind, std::move(block));
      if (fills(plan.lanes)) return;
      auto emit_tail = [&] { emit_masked(whole, count, plan.tail_lanes, Loop::Serial); };
      // Skip an empty tail if the loop reduces, since joining the lanes is a long chain of steps.
      return loop.reductions.empty() || known ? emit_tail()
                                              : emit(If{lt(whole, count), build(emit_tail)});
    }
    // The body of the tail also runs the groups for which the premise fails.
    Expr next = group.counter + plan.lanes;
    Block careful =
        build([&] { emit_masked(group.counter, min(next, count), plan.tail_lanes, Loop::Serial); });
    If choice{fold(Op::Likely, {le(next, count) & premise}), std::move(block), std::move(careful)};
    emit_loop(loop, group, zero, count, kind, {Stmt(std::move(choice), location())},
              loop.reductions);
  }

  /// The group's counter must start at a multiple of `lanes`.
  LaneGroup start_group(const For &loop, int lanes) {
    Expr counter = make_variable(loop.variable.name(), i64);
    alignments_.declare(counter, std::countr_zero(unsigned(lanes)));
    LaneGroup group{counter, ramp(loop.begin + counter * loop.step, loop.step, lanes)};
    for (const auto &[op, cell] : loop.reductions) {
      Expr identity = make_constant(cell.type().element, identity_of(op, cell.type().element));
      group.accumulators.push_back({op, emit_cell(cell.name(), broadcast(identity, lanes))});
    }
    return group;
  }

  /// Runs the iterations from `first` to `last`, counted from 0. The body may also add to the cells
  /// in `reductions`.
  void emit_loop(const For &loop, const LaneGroup &group, const Expr &first, const Expr &last,
                 Loop kind, Block body, std::vector<Reduction> reductions = {}) {
    // A tail, which starts past 0, is too short for its sums to need compensation.
    if (constant_int(first) == 0)
      reductions.insert(reductions.end(), group.accumulators.begin(), group.accumulators.end());
    emit(For{group.counter, first, last, index_constant(group.index.lanes()), kind,
             std::move(reductions), std::move(body)});
    for (size_t i = 0; i < loop.reductions.size(); ++i) {
      const auto &[op, cell] = loop.reductions[i];
      Expr total = reduce_lanes(op, emit_load(group.accumulators[i].cell));
      emit(Store{cell, {}, fold(op, {emit_load(cell), total})});
    }
  }

  Ranges ranges_;
  Alignments alignments_;
  GatherRemarks gathers_;
  PassContext &context_;
};

} // namespace

Function vectorize(const Function &function, PassContext &context) {
  return Vectorizer(function, context).rewrite(function);
}

} // namespace heddle::ir
