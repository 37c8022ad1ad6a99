// poll-loops: lets a GPU's threads leave the loops that have no known bound, if the call is
// cancelled.
//
// A poll reads the host's memory, so a loop makes one only now and then. The thread stops by
// failing a Require. So lower-warps keeps it from leaving others at a barrier, and the call's later
// launches do not see its partial results.
//
//   loop {                 local since_poll; store since_poll = 0
//     ...         =>       loop {
//   }                        since_poll += 1
//                            if not(likely(since_poll % 4096 != 0)) {
//                              poll stop
//                              require not(stop)
//                            }
//                            ...
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/DeviceLog.h"
#include "Transforms/Pass.h"

#include <algorithm>
#include <bit>

namespace heddle::ir {
namespace {

/// A nest has a *known bound* if it takes at most this many steps, apart from the loops that only
/// run over the sizes of arrays.
constexpr WideInt max_steps = WideInt(1) << 32;
/// A thread's work between two polls, in cycles. A poll takes a few thousand.
constexpr int64_t work_between_polls = 1 << 16;
/// A guess at the iterations of an inner loop.
constexpr int64_t usual_trips = 16;

Exprs size_variables(const Function &function) {
  Exprs sizes;
  for (const Size &size : function.interface()->sizes) sizes.push_back(size.variable);
  return sizes;
}

/// The scalar parameters, and what is loaded from arrays.
Exprs data_variables(const Function &function) {
  Exprs data;
  for (const Parameter &parameter : function.interface()->parameters)
    if (parameter.variable) data.push_back(parameter.variable);
  walk(function.body(), [&](const Stmt &stmt) {
    if (any_access(stmt, [](const Access &access) { return access.memory.rank() > 0; }))
      for_each_binding(stmt, [&](const Expr &variable) { data.push_back(variable); });
  });
  return data;
}

class LoopPoller final : public Rewriter {
public:
  explicit LoopPoller(const Function &function)
      : ranges_(function), from_sizes_(size_variables(function), function.body()),
        from_data_(data_variables(function), function.body()) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) {
      is_in_launch_ = true;
      Rewriter::visit(stmt);
      is_in_launch_ = false;
    } else if (is_in_launch_ && is_loop(stmt)) {
      visit_loop(stmt);
    } else {
      Rewriter::visit(stmt);
    }
  }

  void visit_loop(const Stmt &stmt) {
    const auto *counted = stmt.as<For>();
    WideInt beside = std::exchange(steps_, 0);
    Block body = rewrite(counted ? counted->body : stmt.get<While>().body);
    std::optional<WideInt> own =
        counted ? steps_of(*counted) : max_trip_count(stmt.get<While>(), ranges_);
    WideInt whole = own.value_or(max_steps + 1) * std::max<WideInt>(steps_, 1);
    if (whole <= max_steps) {
      steps_ = std::max<WideInt>({beside, whole, 1});
      return emit(with_blocks(stmt, {std::move(body)}));
    }

    // An inner loop's bound may be far above its usual count, so the guess serves for all.
    int64_t work = (cost_of(body) + 4) * (steps_ == 0 ? 1 : usual_trips);
    auto period = int(std::bit_floor(uint64_t(std::max<int64_t>(work_between_polls / work, 1))));
    while (own && period > *own) period /= 2;
    // A loop that polls may still end before its first poll.
    steps_ = std::max<WideInt>(beside, period);

    Memory since_poll = emit_cell("since_poll", int_constant(u32, 0));
    Block polled = build([&] {
      emit_poll(since_poll, period);
      emit(body);
    });
    if (counted && is_independent(counted->kind))
      emit(serial_loop(*counted, std::move(polled)));
    else
      emit(with_blocks(stmt, {std::move(polled)}));
  }

  /// A loop over sizes counts as one step: the device's memory bounds it.
  WideInt steps_of(const For &loop) {
    constexpr WideInt a_few_sizes = 4 * WideInt(max_size);
    WideInt trips = max_trip_count(loop, ranges_);
    Exprs bounds = {loop.begin, loop.end};
    bool is_over_sizes = from_sizes_.contains_any(bounds) &&
                         (trips <= a_few_sizes || !from_data_.contains_any(bounds));
    return is_over_sizes ? 1 : trips;
  }

  void emit_poll(const Memory &since_poll, int period) {
    Expr count = emit_load(since_poll) + 1, stop = make_variable("stop", boolean);
    emit(Store{since_poll, {}, count});
    emit(If{~fold(Op::Likely, {ne(count & (period - 1), 0)}), build([&] {
              emit(CallOut{.variable = stop});
              emit(Require{~stop, std::string(detail::cancelled_message)});
            })});
  }

  Ranges ranges_;
  Dependents from_sizes_, from_data_;
  bool is_in_launch_ = false;
  WideInt steps_ = 0; ///< The most that one of the loops so far in this body takes with no poll.
};

} // namespace

Function poll_loops(const Function &function, PassContext &) {
  return LoopPoller(function).rewrite(function);
}

} // namespace heddle::ir
