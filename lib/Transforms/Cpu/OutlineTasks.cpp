// outline: turns each Parallel loop into a Task, whose ranges the thread pool shares out.
//
// It leaves a Parallel loop only inside SIMD lanes. A vector loop is cut at whole groups of lanes.
// A reduction is cut into chunks whose number depends on the work alone, so that its result does
// not depend on the threads. A task whose inner tasks are worth threads too has a grain of 0.
//
//   for i in 0..n parallel         task first, last in n grain 4000
//     B[i] = A[i] + 1        =>      for i in first..last
//                                      B[i] = A[i] + 1
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// The least work of a task, in cycles. It is several times the cost of handing work to another
/// thread.
constexpr double least_task_cost = 20'000;
/// A loop with fewer iterations gains less from SIMD lanes than an inner loop does from threads.
constexpr int64_t least_lanes = 8;

/// Each open task takes stack. Within this many Parallel loops, only an innermost one gets threads.
constexpr int max_outer_tasks = 3;

bool is_parallel(const Stmt &stmt) { return is_loop_with(stmt, Loop::Parallel); }

/// Divides and rounds up. The count is not negative, and the size is positive.
Expr pieces(const Expr &count, const Expr &size) {
  return cast(i64, (cast(u64, count) + cast(u64, size - 1)) / cast(u64, size));
}

class Outliner final : public Rewriter {
public:
  Outliner(const Function &function, PassContext &context) : ranges_(function), context_(context) {}

private:
  /// A loop's iterations, in groups that are not split.
  struct Groups {
    Expr iterations;
    int size;
    Expr count;
    Expr grain; ///< At least 1.
    /// A boolean: the body holds a Task, and one iteration alone is worth several threads.
    Expr is_worth_nesting;
  };

  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    const auto *loop = stmt.as<For>();
    if (!loop) return Rewriter::visit(stmt);
    if (open_tasks_ >= max_outer_tasks && any_stmt(loop->body, is_parallel)) {
      For serial = *loop;
      serial.kind = without(loop->kind, Loop::Parallel | Loop::Vectorize);
      return outline_loop(serial, false);
    }
    if (!takes_lanes(*loop)) return outline_loop(*loop, false);

    Expr is_short = leaves_cores_idle(*loop);
    if (constant_int(is_short) == 0) return outline_loop(*loop, true);
    For scalar = *loop;
    scalar.kind = without(loop->kind, Loop::Vectorize);
    if (constant_int(is_short) == 1) return outline_loop(scalar, false);
    Block copy = clone({Stmt(std::move(scalar), location())});
    walk(copy, [&](const Stmt &copied) { ranges_.declare(copied); });
    emit(If{is_short, build([&] { outline_loop(copy.back().get<For>(), false); }),
            build([&] { outline_loop(*loop, true); })});
  }

  /// A loop inside SIMD lanes gets no threads. So a loop of a few long iterations gives up
  /// its lanes, most of which would be idle, for the sake of a Parallel loop inside it.
  Expr leaves_cores_idle(const For &loop) {
    if (!any_stmt(loop.body, is_parallel)) return bool_constant(false);
    Expr is_short = lt(count_trips(loop, ranges_), least_lanes);
    if (Expr cost = cost_of_iteration(loop))
      is_short = is_short & lt(float_constant(f64, least_task_cost), cost);
    // A test at run time takes a copy of the loop, and only Parallel loops nest to a bounded depth.
    return has(loop.kind, Loop::Parallel) ? shallow(is_short)
                                          : bool_constant(constant_int(is_short) == 1);
  }

  void outline_loop(const For &loop, bool on_lanes) {
    For serial = loop;
    serial.kind = without(loop.kind, Loop::Parallel);
    if (!on_lanes) {
      // An inner loop may become a Task, which a Vectorize loop may not hold.
      if (has(loop.kind, Loop::Vectorize)) remark_yields_lanes(context_, location());
      serial.kind = without(serial.kind, Loop::Vectorize);
      int is_task = has(loop.kind, Loop::Parallel) && constant_trip_count(loop) != 1;
      open_tasks_ += is_task;
      serial.body = rewrite(loop.body);
      open_tasks_ -= is_task;
    }
    if (!has(loop.kind, Loop::Parallel)) return emit(std::move(serial));

    bool holds_task = any_stmt(serial.body, [](const Stmt &stmt) { return stmt.as<Task>(); });
    Groups groups = group(loop, on_lanes, holds_task);
    if (constant_int(le(groups.count, groups.grain)) == 1)
      emit(std::move(serial));
    else if (loop.reductions.empty())
      emit_task(
          groups.count, task_grain(groups, groups.grain),
          [&](const Expr &first, const Expr &last) { emit_range(serial, groups, first, last); });
    else
      emit_reduction(serial, groups);
  }

  Groups group(const For &loop, bool on_lanes, bool holds_task) {
    int size = 1, in_flight = 1;
    // The lanes call the host one after another, so a group would only keep calls from threads.
    if (on_lanes && !any_stmt(loop.body, calls_host)) {
      LanePlan plan = plan_lanes(loop, Uniformity(loop), context_.target);
      size = plan.lanes;
      in_flight = plan.lanes / plan.tail_lanes;
    }
    Expr iterations = shallow(count_trips(loop, ranges_));
    Expr grain = index_constant(1), is_worth_nesting = bool_constant(holds_task);
    if (Expr cost = cost_of_iteration(loop)) {
      grain = max(cast(i64, float_constant(f64, least_task_cost / in_flight) / cost), 1);
      is_worth_nesting = is_worth_nesting & lt(float_constant(f64, least_task_cost), cost);
    }
    return {iterations, size, pieces(iterations, index_constant(size)), shallow(grain),
            shallow(is_worth_nesting)};
  }

  static Expr task_grain(const Groups &groups, const Expr &grain) {
    return select(groups.is_worth_nesting, index_constant(0), grain);
  }

  void emit_task(const Expr &count, const Expr &grain,
                 const std::function<void(const Expr &, const Expr &)> &emit_body) {
    Expr first = make_variable("first", i64), last = make_variable("last", i64);
    emit(Task{first, last, count, grain, build([&] { emit_body(first, last); })});
  }

  /// The groups [first, last) of `loop`.
  void emit_range(For loop, const Groups &groups, const Expr &first, const Expr &last) {
    Expr begin = first * groups.size, end = min(last * groups.size, groups.iterations);
    if (constant_int(loop.step) == 1) {
      loop.end = loop.begin + end;
      loop.begin = loop.begin + begin;
      return emit(std::move(loop));
    }
    // One step past the last iteration may wrap, so count them instead.
    Expr counter = make_variable(loop.variable.name(), i64);
    Let variable{loop.variable, loop.begin + counter * loop.step};
    loop.body.insert(loop.body.begin(), Stmt(std::move(variable), location()));
    emit(For{counter, begin, end, index_constant(1), loop.kind, loop.reductions, loop.body});
  }

  void emit_reduction(const For &loop, const Groups &groups) {
    Expr most = index_constant(max_chunks);
    Expr length = emit_let("length", max(groups.grain, pieces(groups.count, most)));
    // The limit never binds. It tells later passes that the chunks are few.
    Expr chunks = emit_let("chunks", min(pieces(groups.count, length), most));
    std::vector<Memory> partials;
    for (const auto &[op, cell] : loop.reductions) {
      partials.push_back(make_memory(cell.name() + "_parts", cell.type(), 1));
      emit(Allocate{partials.back(), Scope::Local, {most}});
    }

    emit_task(
        chunks, task_grain(groups, index_constant(1)), [&](const Expr &first, const Expr &last) {
          emit_for(first, last, [&](const Expr &chunk) {
            For own = loop;
            Substitution own_cells;
            for (auto &[op, cell] : own.reductions) {
              auto [element, lanes] = cell.type();
              Expr identity = broadcast(make_constant(element, identity_of(op, element)), lanes);
              own_cells.memories.emplace_back(cell, emit_cell(cell.name(), identity));
              cell = own_cells.memories.back().second;
            }
            own.body = clone(loop.body, own_cells);
            emit_range(own, groups, chunk * length, min((chunk + 1) * length, groups.count));
            for (size_t i = 0; i < partials.size(); ++i)
              emit(Store{partials[i], {chunk}, emit_load(own.reductions[i].cell)});
          });
        });

    emit_for(
        index_constant(0), chunks,
        [&](const Expr &chunk) {
          for (size_t i = 0; i < partials.size(); ++i) {
            const auto &[op, cell] = loop.reductions[i];
            emit(Store{cell, {}, fold(op, {emit_load(cell), emit_load(partials[i], {chunk})})});
          }
        },
        float_sums(loop.reductions));
  }

  void emit_for(const Expr &begin, const Expr &end,
                const std::function<void(const Expr &)> &emit_body,
                std::vector<Reduction> sums = {}) {
    Expr chunk = make_variable("chunk", i64);
    Block body = build([&] { emit_body(chunk); });
    emit(For{chunk, begin, end, index_constant(1), Loop::Serial, std::move(sums), std::move(body)});
  }

  Ranges ranges_;
  PassContext &context_;
  int open_tasks_ = 0;
};

} // namespace

Function outline(const Function &function, PassContext &context) {
  return Outliner(function, context).rewrite(function);
}

} // namespace heddle::ir
