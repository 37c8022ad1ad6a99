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
      : warp_(warp), launch_(launch), size_(size), at_(at),
        is_one_warp_(constant_int(thread_count(launch)) == size),
        lane_(is_one_warp_ ? launch.thread : launch.thread & (size - 1)) {}

  WarpEmulation expand() {
    if (is_shuffle(warp_.op))
      is_one_warp_ ? permute() : shuffle();
    else if (is_one_warp_)
      warp_.op == WarpOp::Reduce ? reduce_to_scalar() : pack_ballot();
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

  /// In a block of one warp, the source wraps around. So the loads need no mask, and are permutes
  /// of the registers that were stored.
  void permute() {
    Expr lane = source_lane(warp_, lane_), exists = lt(cast(u64, lane), size_);
    Expr source =
        warp_.op == WarpOp::ShuffleXor ? lane_ ^ (warp_.operand & (size_ - 1)) : lane & (size_ - 1);
    auto receive = [&](const Memory &array, const Expr &from) {
      Expr value = make_variable("theirs", array.type());
      parts_.receive.push_back(stmt(Load{value, array, {from}}));
      return value;
    };
    Memory values = send(warp_.value);
    if (warp_.mask) exists = exists & lt(receive(send_as_signs(warp_.mask), source), 0);
    Expr theirs = receive(values, source), result = select(exists, theirs, receive(values, lane_));
    parts_.receive.push_back(stmt(Let{warp_.variable, zero_if_inactive(result)}));
  }

  /// A mask has this form in a register already, while an array of booleans holds bytes.
  Memory send_as_signs(const Expr &condition) {
    return send(select(condition, int_constant(i32, -1), int_constant(i32, 0)));
  }

  Expr zero_if_inactive(const Expr &value) const {
    return warp_.mask ? select(warp_.mask, value, int_constant(value.type(), 0)) : value;
  }

  void reduce_to_scalar() {
    Expr term =
        warp_.mask ? select(warp_.mask, warp_.value, identity(warp_.combiner)) : warp_.value;
    join_lanes(warp_.combiner, send(term), [](const Expr &value, const Expr &) { return value; });
  }

  void pack_ballot() {
    join_lanes(Op::Or, send_as_signs(both(warp_.mask, warp_.value)),
               [](const Expr &sign, const Expr &lane) {
                 return cast(u64, lt(sign, 0)) << cast(u64, lane);
               });
  }

  /// The total is one scalar, which the threads that follow can all see.
  void join_lanes(Op op, const Memory &values, Expr (*term)(const Expr &value, const Expr &lane)) {
    Type type = warp_.variable.type();
    Memory cell = make_memory("total", type, 0);
    Expr lane = make_variable("lane", i64), value = make_variable("term", values.type());
    Expr so_far = make_variable("total", type);
    Expr total = warp_.mask ? make_variable("total", type) : warp_.variable;
    Block join = {stmt(Load{value, values, {lane}}), stmt(Load{so_far, cell}),
                  stmt(Store{cell, {}, fold(op, {so_far, term(value, lane)})})};
    parts_.combine = {stmt(Allocate{cell, Scope::Local}), stmt(Store{cell, {}, identity(op)}),
                      stmt(For{lane,
                               index_constant(0),
                               index_constant(size_),
                               index_constant(1),
                               Loop::Vectorize,
                               {{op, cell}},
                               join}),
                      stmt(Load{total, cell})};
    if (warp_.mask) parts_.receive = {stmt(Let{warp_.variable, zero_if_inactive(total)})};
  }

  Expr identity(Op op) const {
    return make_constant(warp_.variable.dtype(), identity_of(op, warp_.variable.dtype()));
  }

  /// Each warp's result replaces its lanes' values.
  void reduce(Op op, const Expr &term) {
    Memory values = send(warp_.mask ? select(warp_.mask, term, identity(op)) : term);
    Memory cell = make_memory("total", term.type(), 0);
    auto variable = [&] { return make_variable("total", term.type()); };
    Expr value = variable(), so_far = variable(), total = variable();
    Expr first = make_variable("warp", i64), i = make_variable("lane", i64);
    Expr j = make_variable("lane", i64), zero = index_constant(0), one = index_constant(1);
    Expr threads = thread_count(launch_), lanes = min(threads - first, size_);

    Block join = {stmt(Load{value, values, {first + i}}), stmt(Load{so_far, cell}),
                  stmt(Store{cell, {}, fold(op, {so_far, value})})};
    Block spread = {stmt(Store{values, {first + j}, total})};
    Block each_warp = {stmt(Allocate{cell, Scope::Local}), stmt(Store{cell, {}, identity(op)}),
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
  bool is_one_warp_;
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
