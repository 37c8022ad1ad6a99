// lower-launch: runs a launch on the CPU as plain loops.
//
// It leaves no Launch. The blocks become a Parallel loop, and each region between two barriers
// becomes a Vectorize loop over the threads. A region with warp operations runs a warp at a time.
//
//   launch blocks(b in n) threads(t in 64)      for b in 0..n parallel
//     shared S[64]                                local S[64]
//     S[t] = A[b, t]                       =>     for t in 0..64 vectorize: S[t] = A[b, t]
//     barrier                                     for t in 0..64 vectorize: B[b, t] = S[63 - t]
//     B[b, t] = S[63 - t]
#include "Analysis/Cost.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Cpu/ContextArrays.h"
#include "Transforms/Cpu/DoubleBuffers.h"
#include "Transforms/Cpu/LoopFission.h"
#include "Transforms/Cpu/RaiseBarriers.h"
#include "Transforms/Cpu/StridedLoops.h"
#include "Transforms/Cpu/UnrollRounds.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Cpu/WarpLoops.h"
#include "Transforms/Pass.h"
#include "Transforms/Spmd/Linearize.h"

namespace heddle::ir {
namespace {

using Triple = std::array<Expr, 3>;

Triple extents_of(const Launch &launch, const Axis (&axes)[3]) {
  return {launch.extent(axes[0]), launch.extent(axes[1]), launch.extent(axes[2])};
}

bool is_one(const Expr &e) { return constant_int(e) == 1; }

/// The coordinates of a number below the product of the extents.
Triple unflatten(Expr number, const Triple &extents) {
  Triple coordinates;
  for (size_t i = 0; i < extents.size(); ++i) {
    bool is_last = std::all_of(extents.begin() + i + 1, extents.end(), is_one);
    coordinates[i] = is_one(extents[i]) ? index_constant(0)
                     : is_last          ? number
                                        : number % extents[i];
    number = number / extents[i];
  }
  return coordinates;
}

For counting_loop(const Expr &variable, const Expr &end, Loop kind, Block body) {
  return {variable, index_constant(0), end, index_constant(1), kind, {}, std::move(body)};
}

/// What a launch that is being lowered stands for, and how it takes warp operations.
enum class Level {
  BlockByWarps,  ///< Each region with warp operations is a loop over the warps.
  BlockTogether, ///< All threads take each warp operation together.
  Warp,          ///< One iteration of such a loop.
};

struct LaunchContext {
  Ranges ranges;
  Target target;
  int warp_size;
};

Block lower_block(const Launch &, Level, LaunchContext &);

/// Turns each region into a loop over the threads, which makes the block's code valid IR again.
class RegionsToLoops final : public Rewriter {
public:
  RegionsToLoops(const Launch &launch, const Block &body, Level level, LaunchContext &context)
      : launch_(launch), state_(launch, body), level_(level), context_(context) {}

private:
  /// A condition or a bound outside the regions is the same in all threads, so it is computed as
  /// thread 0 would compute it.
  Expr visit(const Expr &e) override {
    if (!state_.belongs_to_thread(e)) return e;
    Expr agreed = make_variable("agreed", e.type());
    emit_as_first_thread({Stmt(Let{agreed, e}, location())});
    return agreed;
  }

  void emit_as_first_thread(const Block &region) {
    Expr zero = index_constant(0);
    for (const Stmt &stmt : state_.instantiate(region, {{zero, zero, zero}, zero})) emit(stmt);
  }

  void visit(const Stmt &stmt) override {
    const auto *region = stmt.as<Scoped>();
    if (!region) return Rewriter::visit(stmt);
    for (const Allocate &array : state_.arrays_of(region->body)) emit(array);
    if (is_solo_loop(region->body[0], launch_)) return emit_as_first_thread(region->body);
    if (effects(region->body).convergent) return emit_warps(region->body);
    Triple extents = extents_of(launch_, thread_axes);
    auto fastest = std::ranges::find_if_not(extents, is_one);
    // The lanes run along the first axis, unless it is so short that most would be empty.
    constexpr int64_t shortest_row = 8;
    if (fastest == extents.end() || constant_int(*fastest).value_or(shortest_row) < shortest_row) {
      Expr number = make_variable("thread", i64);
      Block body = state_.instantiate(region->body, {unflatten(number, extents), number});
      return emit_threads(
          counting_loop(number, thread_count(launch_), Loop::Vectorize, std::move(body)));
    }

    Triple at;
    for (size_t i = 0; i < at.size(); ++i)
      at[i] = is_one(extents[i]) ? index_constant(0)
                                 : make_variable(launch_.variable(thread_axes[i]).name(), i64);
    Expr number = (at[2] * extents[1] + at[1]) * extents[0] + at[0];
    Block body = state_.instantiate(region->body, {at, number});
    for (size_t i = 0; i < at.size(); ++i) {
      if (is_one(extents[i])) continue;
      Loop kind = &extents[i] == fastest ? Loop::Vectorize : Loop::Serial;
      body = {Stmt(counting_loop(at[i], extents[i], kind, std::move(body)), location())};
    }
    emit_threads(body[0].get<For>());
  }

  /// Only a last, partial warp runs under a mask.
  void emit_warps(const Block &region) {
    int size = context_.warp_size;
    Expr threads = thread_count(launch_), full = threads / size;
    auto emit_loop = [&](const Expr &begin, const Expr &end, bool are_full) {
      auto [warp, lanes] = make_warp_loop(launch_, size, are_full, state_, region, location());
      context_.ranges.declare(Stmt(lanes, location()));
      context_.ranges.declare(warp, {0, max_block_threads / size - 1});
      Block body = lower_block(peel_strided_loops(lanes, context_.ranges), Level::Warp, context_);
      emit(For{warp, begin, end, index_constant(1), Loop::Serial, {}, std::move(body)});
    };
    if (constant_int(full) != 0) emit_loop(index_constant(0), full, true);
    if (!has_only_full_warps(launch_, size)) emit_loop(full, (threads + (size - 1)) / size, false);
  }

  /// A warp's arrays stay in registers only if their indices are constants. So its loops are cut
  /// into pieces that each take one iteration of vector code.
  void emit_threads(const For &loop) {
    constexpr int64_t max_piece_cost = 128;
    bool on_lanes = has(loop.kind, Loop::Vectorize);
    const Block &work = on_lanes ? loop.body : loop.body[0].get<For>().body;
    if (level_ != Level::Warp || any_stmt(work, is_loop) || cost_of(work) > max_piece_cost)
      return emit(loop);
    auto extent = int64_t(loop.end.bits());
    int64_t length = on_lanes ? plan_lanes(loop, Uniformity(loop), context_.target).lanes : 1;
    for (int64_t first = 0; first < extent; first += length) {
      if (!on_lanes) {
        emit_threads(clone(loop.body, {{{loop.variable, index_constant(first)}}})[0].get<For>());
        continue;
      }
      For piece = loop;
      piece.begin = index_constant(first);
      piece.end = index_constant(std::min(first + length, extent));
      emit(clone({Stmt(std::move(piece), location())}));
    }
  }

  const Launch &launch_;
  ContextArrays state_;
  Level level_;
  LaunchContext &context_;
};

/// The code of one block, or of one warp.
Block lower_block(const Launch &launch, Level level, LaunchContext &context) {
  bool by_warps = level == Level::BlockByWarps;
  Launch linear = bind_results(double_buffer(
      linearize(launch, by_warps ? Convergence::BarriersOnly : Convergence::WholeBlock)));
  Block regions = split_into_regions(linear, context.warp_size, !by_warps);
  return RegionsToLoops(linear, regions, level, context).rewrite(regions);
}

class LaunchesToLoops final : public Rewriter {
public:
  LaunchesToLoops(const Function &function, const PassContext &context)
      : interface_(*function.interface()),
        context_{Ranges(function), context.target, warp_size_of(*function.interface(), context)} {}

private:
  void visit(const Stmt &stmt) override {
    if (!is_launch(stmt)) return Rewriter::visit(stmt);
    Launch launch = unroll_rounds(
        interchange_strided_loops(stmt.get<Launch>(), context_.ranges, Chip::of(context_.target)));
    launch = raise_barriers(launch, interface_);
    Expr has_work = bool_constant(true);
    for (Expr &extent : launch.extents) {
      if (is_operation(extent)) extent = emit_let("extent", extent);
      has_work = has_work & lt(0, extent);
    }

    Expr block = make_variable("block", i64);
    Triple grid = extents_of(launch, block_axes), at = unflatten(block, grid);
    // The `min` never changes the value, but it tells the range analysis the quotient's bound.
    for (size_t i = 0; i < at.size(); ++i)
      if (at[i].is(Op::Div)) at[i] = min(at[i], grid[i] - 1);
    Block body = build([&] {
      for (size_t i = 0; i < at.size(); ++i) emit(Let{launch.variable(block_axes[i]), at[i]});
      bool by_warps = can_run_by_warps(launch, context_.warp_size);
      emit(lower_block(launch, by_warps ? Level::BlockByWarps : Level::BlockTogether, context_));
    });
    For blocks = counting_loop(block, grid[0] * grid[1] * grid[2], Loop::Parallel, std::move(body));
    emit(If{has_work, {Stmt(std::move(blocks), location())}});
  }

  const Interface &interface_;
  LaunchContext context_;
};

} // namespace

Function lower_launch(const Function &function, PassContext &context) {
  return LaunchesToLoops(function, context).rewrite(function);
}

} // namespace heddle::ir
