#include "Builder/BuilderCore.h"
#include "Builder/Launch.h"
#include "Builder/NarrowTotals.h"
#include "Builder/Reducers.h"
#include "IR/Fold.h"
#include "Support/Limits.h"

namespace heddle {
namespace {

using detail::Call;
using ir::WarpOp;

const ir::Expr &declare_warp_size(const Call &call) {
  ir::Expr &size = call.state().interface.warp_size;
  if (!size) size = ir::make_variable("lanes", i64);
  return size;
}

/// Completes the operation with a variable for its result.
ir::Expr emit_warp(const Call &call, std::string_view what, ir::Warp warp) {
  required_launch(call, what);
  declare_warp_size(call);
  ir::Expr result = ir::make_variable("w", warp.op == WarpOp::Ballot ? u64 : warp.value.dtype());
  warp.variable = result;
  pass_totals_on(call, warp.value, result);
  call.emit(std::move(warp));
  return result;
}

Value emit_shuffle(detail::BuilderState &state, std::string_view what, WarpOp op,
                   const Operand &value, const Operand &source) {
  Call call(state, value.site());
  return call.result(
      emit_warp(call, what,
                {.op = op,
                 .value = call.read(value).expr,
                 .operand = as_index(call, source, concat("the second operand of ", what))}));
}

/// A butterfly reduction that allows for inactive lanes. After step k, each active lane holds the
/// total of its aligned group of 2^(k+1) lanes. It gets the total of the group's other half from
/// the first active lane there. Both halves combine lower with upper, so they get the same result.
class OpenWarpReduce final : public detail::OpenConstruct {
public:
  OpenWarpReduce(const Call &begun_by, const Values &identity, const Values &operands,
                 const ir::Expr &thread, const ir::Expr &size)
      : OpenConstruct(begun_by, "warp_reduce", detail::combiner_part), cells_(call, identity),
        steps_{ir::make_variable("step", i64), ir::index_constant(0), ir::fold(ir::Op::Ctz, {size}),
               ir::index_constant(1), Loop::Unroll} {
    cells_.store(cells_.totals, cells_.converted(call.read(operands), "its operand"));
    ir::Expr active =
        emit_warp(call, name, {.op = WarpOp::Ballot, .value = ir::bool_constant(true)});

    call.open_region(Loop::Serial);
    ir::Expr lane = thread & (size - 1), length = 1 << steps_.variable,
             first = (lane ^ length) & -length;
    others_ = (active >> first) & ((ir::int_constant(u64, 1) << length) - 1);
    ir::Expr source = first + cast(i64, ir::fold(ir::Op::Ctz, {others_})),
             is_upper = ne(lane & length, 0);
    ir::Exprs lower, upper;
    for (const ir::Expr &own : cells_.load(cells_.totals)) {
      ir::Expr theirs =
          emit_warp(call, name, {.op = WarpOp::Shuffle, .value = own, .operand = source});
      lower.push_back(select(is_upper, theirs, own));
      upper.push_back(select(is_upper, own, theirs));
    }
    cells_.store(cells_.totals, lower);
    cells_.store(cells_.terms, upper);
    arguments = cells_.open_combiner();
  }

  ir::Exprs end() override {
    call.emit(ir::If{ne(others_, 0), cells_.close_combiner(yielded_exprs())});
    call.close_as_body(std::move(steps_));
    return cells_.results();
  }

private:
  detail::ReducerCells cells_;
  ir::For steps_;
  ir::Expr others_; ///< A bit for each active lane in the other half of the group.
};

} // namespace

Value IRBuilder::warp_size(Site site) {
  Call call(*state_, site);
  return call.result(declare_warp_size(call));
}

Value IRBuilder::lane(Site site) {
  Call call(*state_, site);
  const ir::Expr &thread = required_launch(call, "lane").header.thread;
  return call.result(thread & (declare_warp_size(call) - 1));
}

Value IRBuilder::ballot(Operand condition) {
  Call call(*state_, condition.site());
  return call.result(
      emit_warp(call, "ballot", {.op = WarpOp::Ballot, .value = as_condition(call, condition)}));
}

Value IRBuilder::shuffle(Operand value, Operand lane) {
  return emit_shuffle(*state_, "shuffle", WarpOp::Shuffle, value, lane);
}

Value IRBuilder::shuffle_up(Operand value, Operand delta) {
  return emit_shuffle(*state_, "shuffle_up", WarpOp::ShuffleUp, value, delta);
}

Value IRBuilder::shuffle_down(Operand value, Operand delta) {
  return emit_shuffle(*state_, "shuffle_down", WarpOp::ShuffleDown, value, delta);
}

Value IRBuilder::shuffle_xor(Operand value, Operand mask) {
  return emit_shuffle(*state_, "shuffle_xor", WarpOp::ShuffleXor, value, mask);
}

Value IRBuilder::warp_reduce(Reduce how, Operand operand) {
  Call call(*state_, operand.site());
  detail::Combiner combiner = combiner_for(call, how);
  ir::Expr value = call.read(operand).expr;
  check_accepts(call, combiner.op, value.dtype(), combiner.spelling);
  ir::Expr total = emit_warp(
      call, "warp_reduce",
      {.op = WarpOp::Reduce, .value = detail::accumulated(value), .combiner = combiner.op});
  note_total(call, total, combiner, value, ir::index_constant(max_warp_size));
  return call.result(ir::cast(value.dtype(), total));
}

detail::Construct detail::BuilderCore::begin_warp_reduce(const Values &identity,
                                                         const Values &operands, Site site) {
  Call call(state_, site);
  const ir::Expr &thread = required_launch(call, "warp_reduce").header.thread;
  return open<OpenWarpReduce>(call, identity, operands, thread, declare_warp_size(call));
}

} // namespace heddle
