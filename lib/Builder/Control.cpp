// Scopes, branches and loops.
#include "Builder/Launch.h"
#include "Builder/NarrowTotals.h"
#include "Builder/Reducers.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Tiles.h"
#include "heddle/Builder/IRBuilder.h"

#include <ranges>

namespace heddle {
namespace {

using detail::Call;
using detail::Region;
using detail::Term;

template <class Action> ir::Block nest(const Call &call, const Action &emit_body) {
  return call.state().nest(call.location(), {}, emit_body);
}

/// `emit_body` is handed the loop's variable.
template <class Action>
ir::For counted_loop(Call &call, const Operand &begin, const Operand &end, const Operand &step,
                     Loop kind, const Action &emit_body) {
  ir::For loop{.variable = ir::make_variable("i", i64),
               .begin = as_index(call, begin, "a loop bound"),
               .end = as_index(call, end, "a loop bound"),
               .step = as_index(call, step, "a loop's step"),
               .kind = checked(call, kind)};
  if (ir::constant_int(loop.step) == 0) call.fail("a loop's step cannot be 0");
  loop.body = call.state().nest(call.location(), kind, [&] {
    call.state().innermost()->counters = {loop.variable};
    emit_body(call.result(loop.variable));
  });
  return loop;
}

const Region &innermost_loop(const Call &call, std::string_view jump) {
  for (const auto &region : std::views::reverse(call.state().open_regions())) {
    if (region->launch)
      call.fail(jump, " is not inside a loop of the launch at ", region->launch->location,
                ", and a thread cannot leave its launch");
    if (region->loop) return *region;
  }
  call.fail(jump, " is not inside a loop");
}

} // namespace

void IRBuilder::at_location(std::string_view file, int line, const Body &body, Site site) {
  Call call(*state_, site);
  if (line < 0) call.fail("the line number ", line, " is negative");
  state_->blame(Location(file, line), callable(call, body));
}

void IRBuilder::scope(const Body &body, Site site) {
  Call call(*state_, site);
  call.emit(ir::Scoped{nest(call, callable(call, body))});
}

Else IRBuilder::if_scope(Operand condition, const Body &body) {
  Call call(*state_, condition.site());
  call.emit(ir::If{as_condition(call, condition), nest(call, callable(call, body))});
  Else rest;
  rest.region_ = state_->innermost();
  rest.branch_ = rest.region_->block.back();
  return rest;
}

void Else::else_scope(const Body &body, detail::Site site) && {
  if (!branch_) Call(site).fail("this else_scope has no if_scope");
  detail::BuilderState *state = region_->owner;
  if (!state || state->innermost() != region_ || region_->block.empty() ||
      region_->block.back() != *branch_)
    Call(site).fail("else_scope must directly follow its if_scope, at ", branch_->location(),
                    ", and only once");
  Call call(*state, site);
  ir::If branch = branch_->get<ir::If>();
  branch.else_body = nest(call, callable(call, body));
  state->innermost()->block.back() = ir::Stmt(std::move(branch), branch_->location());
}

Value IRBuilder::if_then_else(Operand condition, const Lazy &if_true, const Lazy &if_false) {
  Call call(*state_, condition.site());
  Term arms[2];
  auto build_arm = [&](Term &arm, const Lazy &lazy) {
    return nest(call, [&] {
      arm = call.read(callable(call, lazy)());
      refuse_open_launch(call, "an arm of the if_then_else");
    });
  };
  ir::If branch{as_condition(call, condition), build_arm(arms[0], if_true),
                build_arm(arms[1], if_false)};
  ir::Memory cell = ir::make_memory("chosen", common_type(call, arms, "if_then_else"), 0);
  auto end_with = [&](ir::Block &block, const Term &arm) {
    block.emplace_back(ir::Store{cell, {}, convert(call, arm, cell.type().element)},
                       call.location());
  };
  end_with(branch.then_body, arms[0]);
  end_with(branch.else_body, arms[1]);
  call.declare_cell(cell);
  call.emit(std::move(branch));
  ir::Expr chosen = call.load(cell);
  for (const Term &arm : arms) pass_totals_on(call, arm.expr, chosen);
  return call.result(chosen);
}

void IRBuilder::for_range(Operand begin, Operand end, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), 1, Loop::Serial, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Loop kind, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), 1, kind, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Operand step, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), std::move(step), Loop::Serial, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Operand step, Loop kind,
                          const LoopBody &body) {
  Call call(*state_, begin.site());
  call.emit(counted_loop(call, begin, end, step, kind, callable(call, body)));
}

void IRBuilder::while_loop(const Lazy &condition, const Body &body, Site site) {
  Call call(*state_, site);
  call.emit(ir::While{state_->nest(call.location(), Loop::Serial, [&] {
    ir::Expr stop = ~as_condition(call, callable(call, condition)());
    refuse_open_launch(call, "the condition of the loop");
    call.emit(ir::If{stop, {ir::Stmt(ir::Break{}, call.location())}});
    callable(call, body)();
  })});
}

void IRBuilder::break_loop(Site site) {
  Call call(*state_, site);
  const Region &loop = innermost_loop(call, "break_loop");
  if (ir::is_independent(*loop.loop))
    call.fail("break_loop cannot leave the ", ir::name_of_independent(*loop.loop), " at ",
              loop.location,
              ", whose iterations must be independent; use a serial loop, or find the first hit "
              "with b.reduce or an atomic");
  call.emit(ir::Break{});
}

void IRBuilder::continue_loop(Site site) {
  Call call(*state_, site);
  innermost_loop(call, "continue_loop");
  call.emit(ir::Continue{});
}

} // namespace heddle
