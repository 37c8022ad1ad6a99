// emulate-warps: passes the values of warp operations through shared memory, for a chip that has no
// warps of the right size.
//
// Leaves no warp operation. Only a barrier can order that memory, so the pass first takes the
// operations out of all control flow in which the block's threads diverge.
//
//   if odd {                         store lanes[t] = x
//     warp y = shuffle x, k    =>    store active[t] = odd
//     store B[t] = y                 barrier
//   }                                load y = lanes[lane k of this warp if it is active, else t]
//                                    barrier
//                                    store B[t] = y mask odd
#include "Analysis/Ranges.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Spmd/Linearize.h"

namespace heddle::ir {
namespace {

/// All operations of a launch use the same arrays. Each has a barrier after its last access to
/// `lanes_` and `active_`, and one before its first to `totals_`.
class WarpEmulator final : public Rewriter {
public:
  WarpEmulator(const Launch &launch, int size, int64_t max_threads)
      : launch_(launch), size_(size), max_threads_(max_threads), lane_(launch.thread & (size - 1)),
        first_(launch.thread & -size),
        width_(has_only_full_warps(launch, size) ? index_constant(size)
                                                 : min(thread_count(launch) - first_, size)) {
    walk(launch.body, [&](const Stmt &stmt) {
      const auto *warp = stmt.as<Warp>();
      if (warp && (warp->op == WarpOp::Ballot ? size : bits(warp->value.dtype())) == 64)
        word_ = u64;
    });
  }

  Block emulate() {
    Block body = rewrite(launch_.body);
    body.insert(body.begin(), allocations_.begin(), allocations_.end());
    return body;
  }

private:
  void visit(const Stmt &stmt) override {
    const auto *warp = stmt.as<Warp>();
    if (!warp) return Rewriter::visit(stmt);
    Expr result = warp->op == WarpOp::Ballot   ? ballot(both(warp->value, warp->mask))
                  : warp->op == WarpOp::Reduce ? reduce(warp->combiner, warp->value, warp->mask)
                                               : shuffle(*warp);
    if (warp->mask) result = select(warp->mask, result, int_constant(result.type(), 0));
    emit(Let{warp->variable, result});
  }

  Expr shuffle(const Warp &warp) {
    send(warp.value);
    if (warp.mask)
      emit(Store{array(active_, "active", boolean, max_threads_), {launch_.thread}, warp.mask});
    emit(Barrier());
    Expr lane = source_lane(warp, lane_);
    Expr source = select(lt(cast(u64, lane), cast(u64, width_)), first_ + lane, launch_.thread);
    if (warp.mask) source = select(emit_load(active_, {source}), source, launch_.thread);
    Expr theirs = receive(lanes_, source, warp.value.dtype());
    emit(Barrier());
    return theirs;
  }

  Expr ballot(const Expr &condition) {
    DType lanes = integer_type(size_, false);
    return cast(u64, reduce(Op::Or, cast(lanes, condition) << cast(lanes, lane_), {}));
  }

  /// Each warp's first lane does the work, so there are two barriers in all. It combines in the
  /// order of lower-warps' butterfly, so a float sum has the same bits with either pass.
  Expr reduce(Op op, const Expr &value, const Expr &mask) {
    DType type = value.dtype();
    Expr identity = make_constant(type, identity_of(op, type)), warp = launch_.thread / size_;
    array(totals_, "totals", word_, (max_threads_ + size_ - 1) / size_);
    send(mask ? select(mask, value, identity) : value);
    emit(Barrier());
    emit(If{eq(lane_, 0), build([&] {
              Exprs parts(size_);
              for (int k = 0; k < size_; ++k)
                parts[k] = select(lt(k, width_), receive(lanes_, first_ + min(width_ - 1, k), type),
                                  identity);
              for (int reach = size_ / 2; reach > 0; reach /= 2)
                for (int k = 0; k < reach; ++k) parts[k] = fold(op, {parts[k], parts[k + reach]});
              // A sum starts from +0, so a sum of negative zeros is +0.
              emit(Store{totals_, {warp}, to_word(op == Op::Add ? parts[0] + identity : parts[0])});
            })});
    emit(Barrier());
    return receive(totals_, warp, type);
  }

  void send(const Expr &value) {
    emit(Store{array(lanes_, "lanes", word_, max_threads_), {launch_.thread}, to_word(value)});
  }

  Expr to_word(const Expr &value) const {
    DType type = value.dtype();
    return cast(word_, is_float(type) ? bitcast(integer_type(bits(type), false), value) : value);
  }

  Expr receive(const Memory &from, const Expr &index, DType type) {
    Expr word = emit_load(from, {index});
    return is_float(type) ? bitcast(type, cast(integer_type(bits(type), false), word))
                          : cast(type, word);
  }

  /// Allocates it on first use.
  const Memory &array(Memory &memory, const std::string &name, DType type, int64_t length) {
    if (memory) return memory;
    memory = make_memory(name, type, 1);
    allocations_.emplace_back(Allocate{memory, Scope::Shared, {index_constant(length)}},
                              location());
    return memory;
  }

  const Launch &launch_;
  int size_;
  int64_t max_threads_;
  Expr lane_, first_; ///< `first_` is the number of the warp's first thread.
  Expr width_;        ///< How many lanes the warp has.
  DType word_ = u32;  ///< Holds any value that the launch passes.
  Memory lanes_, active_, totals_;
  Block allocations_;
};

class LaunchEmulator final : public Rewriter {
public:
  LaunchEmulator(const Function &function, int warp_size)
      : ranges_(function), warp_size_(warp_size) {}

private:
  void visit(const Stmt &stmt) override {
    const auto *given = stmt.as<Launch>();
    if (!given) return Rewriter::visit(stmt);
    if (!any_stmt(given->body, is_warp_operation)) return emit(stmt);
    Launch launch = linearize(*given, Convergence::WholeBlock);
    auto max_threads = int64_t(ranges_.of(launch.thread).high) + 1;
    launch.body = WarpEmulator(launch, warp_size_, max_threads).emulate();
    emit(std::move(launch));
  }

  Ranges ranges_;
  int warp_size_;
};

} // namespace

Function emulate_warps(const Function &function, PassContext &context) {
  return LaunchEmulator(function, warp_size_of(*function.interface(), context)).rewrite(function);
}

} // namespace heddle::ir
