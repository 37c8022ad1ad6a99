#include "Transforms/Cpu/WarpEmulation.h"

#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "Transforms/Cpu/LoopFission.h"

namespace heddle::ir {
namespace {

class WarpExpander {
public:
  WarpExpander(const Warp &warp, const Launch &launch, int size, const Location &at)
      : warp_(warp), launch_(launch), size_(size), at_(at), lane_(launch.thread & (size - 1)) {}

  WarpEmulation expand() {
    if (is_shuffle(warp_.op))
      shuffle();
    else if (warp_.op == WarpOp::Reduce)
      reduce(warp_.combiner, warp_.value);
    else
      reduce(Op::Or, cast(u64, warp_.value) << cast(u64, lane_));
    return std::move(parts_);
  }

private:
  template <class Node> Stmt stmt(Node node) const { return {std::move(node), at_}; }

  /// An array that holds each thread's value.
  Memory send(const Expr &value) {
    Allocate array = for_each_thread(launch_, "lanes", value.type());
    parts_.set_up.push_back(stmt(array));
    parts_.send.push_back(stmt(Store{array.memory, {launch_.thread}, value}));
    return array.memory;
  }

  void shuffle() {
    Expr lane = source_lane(warp_, lane_),
         source = (launch_.thread & -size_) + (lane & (size_ - 1));
    if (warp_.op == WarpOp::ShuffleUp) source = launch_.thread - warp_.operand;
    if (warp_.op == WarpOp::ShuffleDown) source = launch_.thread + warp_.operand;
    Expr exists = lt(cast(u64, lane), size_) & lt(source, thread_count(launch_));
    if (warp_.mask) {
      Expr active = make_variable("active", boolean);
      parts_.receive.push_back(stmt(Load{active, send(warp_.mask), {source}, exists}));
      exists = active;
    }
    // The thread's own value is loaded apart, so that the indices of a shift stay adjacent and need
    // no gather.
    Memory values = send(warp_.value);
    Expr theirs = make_variable("theirs", values.type()), own = make_variable("own", values.type());
    parts_.receive.push_back(stmt(Load{theirs, values, {source}, exists}));
    parts_.receive.push_back(stmt(Load{own, values, {launch_.thread}, warp_.mask}));
    parts_.receive.push_back(
        stmt(Let{warp_.variable, select(both(exists, warp_.mask), theirs, own)}));
  }

  /// Each warp's result replaces its lanes' values.
  void reduce(Op op, const Expr &term) {
    Expr identity = make_constant(term.dtype(), identity_of(op, term.dtype()));
    Memory values = send(warp_.mask ? select(warp_.mask, term, identity) : term);
    Memory cell = make_memory("total", term.type(), 0);
    auto variable = [&] { return make_variable("total", term.type()); };
    Expr value = variable(), so_far = variable(), total = variable();
    Expr first = make_variable("warp", i64), i = make_variable("lane", i64);
    Expr j = make_variable("lane", i64), zero = index_constant(0), one = index_constant(1);
    Expr threads = thread_count(launch_), lanes = min(threads - first, size_);

    Block join = {stmt(Load{value, values, {first + i}}), stmt(Load{so_far, cell}),
                  stmt(Store{cell, {}, fold(op, {so_far, value})})};
    Block spread = {stmt(Store{values, {first + j}, total})};
    Block each_warp = {stmt(Allocate{cell, Scope::Local}), stmt(Store{cell, {}, identity}),
                       stmt(For{i, zero, lanes, one, Loop::Vectorize, {{op, cell}}, join}),
                       stmt(Load{total, cell}),
                       stmt(For{j, zero, lanes, one, Loop::Vectorize, {}, spread})};
    parts_.combine = {
        stmt(For{first, zero, threads, index_constant(size_), Loop::Serial, {}, each_warp})};
    parts_.receive = {stmt(Load{warp_.variable, values, {launch_.thread}, warp_.mask})};
  }

  const Warp &warp_;
  const Launch &launch_;
  int size_;
  Location at_;
  Expr lane_;
  WarpEmulation parts_;
};

} // namespace

WarpEmulation expand_vote(const Barrier &barrier, const Location &at) {
  Memory flag = make_memory("vote", boolean, 1);
  Exprs first = {index_constant(0)};
  auto set = [&](bool value) { return Stmt(Store{flag, first, bool_constant(value)}, at); };
  return {.set_up = {Stmt(Allocate{flag, Scope::Local, {index_constant(1)}}, at), set(false)},
          .send = {Stmt(If{barrier.vote, {set(true)}}, at)},
          .combine = {Stmt(Load{barrier.variable, flag, first}, at)}};
}

WarpEmulation expand_warp(const Warp &warp, const Launch &launch, int warp_size,
                          const Location &at) {
  return WarpExpander(warp, launch, warp_size, at).expand();
}

} // namespace heddle::ir
