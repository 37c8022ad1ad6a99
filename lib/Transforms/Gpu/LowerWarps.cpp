// lower-warps: brings a launch's warp operations down to what a GPU has.
//
// It leaves only ballots and shuffles that all lanes of a warp reach together, with no
// mask, and that name a lane which exists. It leaves a vote at a barrier only if the chip has
// those. No thread fails a Require while another may still wait for it.
//
//   if odd {                          $1 = select(odd, x, 0)
//     warp s = reduce add x     =>    warp y = shuffle_xor $1, 16
//     store B[t] = s                  ... and by 8, 4, 2 and 1
//   }                                 store B[t] = sum mask odd
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Gpu/UniformTraps.h"
#include "Transforms/Pass.h"
#include "Transforms/Spmd/Linearize.h"

namespace heddle::ir {
namespace {

bool is_vote(const Stmt &stmt) { return stmt.as<Barrier>() && stmt.get<Barrier>().vote; }

class WarpLowerer final : public Rewriter {
public:
  WarpLowerer(const Launch &launch, int size, bool has_votes)
      : launch_(launch), size_(size), is_full_(has_only_full_warps(launch, size)),
        lane_(launch.thread & (size - 1)),
        needs_tally_(!has_votes && any_stmt(launch.body, is_vote)) {}

  Block lower() {
    return build([&] {
      if (needs_tally_) make_tally();
      splice(launch_.body);
    });
  }

private:
  void visit(const Stmt &stmt) override {
    if (needs_tally_ && is_vote(stmt)) return vote(stmt.get<Barrier>());
    const auto *warp = stmt.as<Warp>();
    if (!warp) return Rewriter::visit(stmt);
    Expr result = warp->op == WarpOp::Ballot   ? ballot(both(warp->value, warp->mask))
                  : warp->op == WarpOp::Reduce ? reduce(*warp)
                                               : shuffle(*warp);
    if (warp->mask) result = select(warp->mask, result, int_constant(result.type(), 0));
    emit(Let{warp->variable, result});
  }

  Expr ballot(const Expr &condition) {
    Expr lanes = make_variable("lanes", u64);
    emit(Warp{WarpOp::Ballot, lanes, condition});
    return lanes;
  }

  Expr take(const Expr &value, const Expr &operand, WarpOp op = WarpOp::Shuffle) {
    Expr theirs = make_variable("theirs", value.type());
    emit(Warp{op, theirs, value, operand});
    return theirs;
  }

  Expr exists(const Expr &lane) const {
    Expr lanes = index_constant(size_);
    if (!is_full_) lanes = min(thread_count(launch_) - (launch_.thread & -size_), lanes);
    return lt(cast(u64, lane), cast(u64, lanes));
  }

  Expr shuffle(const Warp &warp) {
    bool stays_inside = constant_bits(warp.operand).value_or(size_) < Bits(size_);
    if (warp.op == WarpOp::ShuffleXor && stays_inside && is_full_ && !warp.mask)
      return take(warp.value, warp.operand, WarpOp::ShuffleXor);
    Expr source = source_lane(warp, lane_), answers = exists(source);
    if (warp.mask) answers = answers & ne((ballot(warp.mask) >> cast(u64, source)) & 1, 0);
    return take(warp.value, select(answers, source, lane_));
  }

  /// A full warp uses a butterfly reduction, after which every lane has the total. In a partial
  /// warp a missing lane would break that, so the parts flow down to lane 0, which broadcasts the
  /// total.
  Expr reduce(const Warp &warp) {
    Op op = warp.combiner;
    DType type = warp.value.dtype();
    Expr identity = make_constant(type, identity_of(op, type));
    Expr total = warp.mask ? select(warp.mask, warp.value, identity) : warp.value;
    for (int reach = size_ / 2; reach > 0; reach /= 2) {
      Expr there = exists(lane_ + reach);
      Expr other = is_full_
                       ? take(total, index_constant(reach), WarpOp::ShuffleXor)
                       : select(there, take(total, select(there, lane_ + reach, lane_)), identity);
      total = emit_let("total", fold(op, {total, other}));
    }
    if (!is_full_) total = take(total, index_constant(0));
    // A sum starts from +0, so a sum of negative zeros is +0.
    return op == Op::Add ? total + identity : total;
  }

  void make_tally() {
    Expr zero = index_constant(0);
    tally_ = make_memory("tally", i64, 1);
    emit(Allocate{tally_, Scope::Shared, {index_constant(2)}});
    for (int side : {0, 1}) emit(Store{tally_, {index_constant(side)}, zero});
    votes_ = emit_cell("votes", zero);
    emit(Barrier());
  }

  /// Emulates a vote through shared memory. A thread votes yes by storing the vote's serial number,
  /// so nothing has to be cleared. Votes alternate between two slots, so one barrier each is
  /// enough.
  void vote(const Barrier &barrier) {
    Expr number = emit_load(votes_) + 1;
    emit(Store{votes_, {}, number});
    emit(Store{tally_, {number & 1}, number, barrier.vote});
    emit(Barrier());
    emit(Let{barrier.variable, eq(emit_load(tally_, {number & 1}), number)});
  }

  const Launch &launch_;
  int size_;
  bool is_full_;
  Expr lane_;
  bool needs_tally_;
  Memory tally_, votes_;
};

class LaunchLowerer final : public Rewriter {
public:
  LaunchLowerer(int warp_size, bool has_votes) : warp_size_(warp_size), has_votes_(has_votes) {}

private:
  void visit(const Stmt &stmt) override {
    if (!is_launch(stmt)) return Rewriter::visit(stmt);
    Launch launch = linearize(make_traps_uniform(stmt.get<Launch>()), Convergence::EachWarp);
    launch.body = WarpLowerer(launch, warp_size_, has_votes_).lower();
    emit(std::move(launch));
  }

  int warp_size_;
  bool has_votes_;
};

} // namespace

Function lower_warps(const Function &function, PassContext &context) {
  return LaunchLowerer(warp_size_of(*function.interface(), context),
                       Chip::of(context.target).has.barrier_votes)
      .rewrite(function);
}

} // namespace heddle::ir
