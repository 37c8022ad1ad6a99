// Scopes, branches and loops.
#include "Builder/BuilderCore.h"
#include "Builder/ElseChains.h"
#include "Builder/NarrowTotals.h"
#include "Builder/OpenConstruct.h"
#include "Builder/Reducers.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Tiles.h"

#include <algorithm>
#include <utility>

namespace heddle::detail {
namespace {

using Arm = BuilderState::Arm;

/// Flattens the If that was emitted last, if it heads a chain of else-ifs that may be too deep.
void end_chain(const Call &call) {
  Region &region = *call.state().innermost();
  if (!region.is_too_deep || region.is_else_arm) return;
  ir::Stmt branch = std::move(region.block.back());
  region.block.pop_back();
  std::ranges::move(flatten_else_chains(branch, region.nesting), std::back_inserter(region.block));
}

class OpenLocation final : public OpenConstruct {
public:
  OpenLocation(const Call &begun_by, const Location &at)
      : OpenConstruct(begun_by, "at_location"),
        previous_(std::exchange(call.state().blamed_location, at)) {}
  ~OpenLocation() override { call.state().blamed_location = std::move(previous_); }

  ir::Exprs end() override { return {}; }

private:
  Location previous_;
};

class OpenScope final : public OpenConstruct {
public:
  explicit OpenScope(const Call &begun_by) : OpenConstruct(begun_by, "scope") {
    call.open_region();
  }

  ir::Exprs end() override {
    call.emit(ir::Scoped{call.close_region()});
    return {};
  }
};

class OpenIf final : public OpenConstruct {
public:
  OpenIf(const Call &begun_by, const Operand &condition)
      : OpenConstruct(begun_by, "if_scope"), condition_(as_condition(call, condition)) {
    call.state().open_arm(call.location(), Arm::Then);
  }

  ir::Exprs end() override {
    call.emit(ir::If{condition_, call.close_region()});
    Region &region = *call.state().innermost();
    region.last_if = region.block.back();
    return {};
  }

private:
  ir::Expr condition_;
};

class OpenElse final : public OpenConstruct {
public:
  explicit OpenElse(const Call &begun_by) : OpenConstruct(begun_by, "else_scope") {
    call.state().open_arm(call.location(), Arm::Else);
  }

  ir::Exprs end() override {
    ir::Block body = call.close_region();
    Region &region = *call.state().innermost();
    ir::If branch = region.block.back().get<ir::If>();
    branch.else_body = std::move(body);
    region.block.back() = ir::Stmt(std::move(branch), region.block.back().location());
    end_chain(call);
    return {};
  }
};

class OpenIfThenElse final : public OpenConstruct {
public:
  OpenIfThenElse(const Call &begun_by, const Operand &condition)
      : OpenConstruct(begun_by, "if_then_else", arms), branch_{as_condition(call, condition)} {
    call.state().open_arm(call.location(), Arm::Then);
  }

  void next() override {
    if_true_ = yielded[0];
    branch_.then_body = call.close_region();
    call.state().open_arm(call.location(), Arm::Else);
  }

  ir::Exprs end() override {
    branch_.else_body = call.close_region();
    const Term values[] = {if_true_, yielded[0]};
    DType type = common_type(call, values, "if_then_else");
    ir::Memory cell = ir::make_memory("chosen", type, 0);
    auto end_with = [&](ir::Block &block, const Term &value) {
      block.emplace_back(ir::Store{cell, {}, convert(call, value, type)}, call.location());
    };
    end_with(branch_.then_body, values[0]);
    end_with(branch_.else_body, values[1]);
    call.declare_cell(cell);
    call.emit(std::move(branch_));
    end_chain(call);
    ir::Expr chosen = call.load(cell);
    for (const Term &value : values) pass_totals_on(call, value.expr, chosen);
    return {chosen};
  }

private:
  static constexpr Part arms[] = {{"an arm of the if_then_else", Part::Yield::One},
                                  {"an arm of the if_then_else", Part::Yield::One}};
  ir::If branch_;
  Term if_true_;
};

class OpenFor final : public OpenConstruct {
public:
  OpenFor(const Call &begun_by, const Operand &begin, const Operand &end, const Operand &step,
          Loop kind)
      : OpenConstruct(begun_by, "for_range"), loop_{.variable = ir::make_variable("i", i64),
                                                    .begin = as_index(call, begin, "a loop bound"),
                                                    .end = as_index(call, end, "a loop bound"),
                                                    .step = as_index(call, step, "a loop's step"),
                                                    .kind = checked(call, kind)} {
    if (ir::constant_int(loop_.step) == 0) call.fail("a loop's step cannot be 0");
    arguments = {loop_.variable};
    call.open_region(kind, arguments);
  }

  ir::Exprs end() override {
    call.close_as_body(std::move(loop_));
    return {};
  }

private:
  ir::For loop_;
};

/// The condition and the body share one region, so the body may use what the condition computed.
class OpenWhile final : public OpenConstruct {
public:
  explicit OpenWhile(const Call &begun_by)
      : OpenConstruct(begun_by, "while_loop", condition_and_body) {
    call.open_region(Loop::Serial);
  }

  void next() override {
    call.emit(ir::If{~as_condition(call, yielded[0]), {ir::Stmt(ir::Break{}, call.location())}});
  }

  ir::Exprs end() override {
    call.emit(ir::While{call.close_region()});
    return {};
  }

private:
  static constexpr Part condition_and_body[] = {{"the condition of the loop", Part::Yield::One},
                                                plain_body[0]};
};

} // namespace

Construct BuilderCore::begin_location(const Location &at, Site site) {
  Call call(state_, site);
  if (at.line() < 0) call.fail("the line number ", at.line(), " is negative");
  return open<OpenLocation>(call, at);
}

Construct BuilderCore::begin_scope(Site site) { return open<OpenScope>(Call(state_, site)); }

Construct BuilderCore::begin_if(const Operand &condition) {
  Call call(state_, condition.site());
  // If this one is refused or abandoned, its else must not join an earlier one.
  state_.innermost()->last_if.reset();
  return open<OpenIf>(call, condition);
}

void refuse_else(const Call &call, const ir::Stmt *branch) {
  if (!branch) call.fail("this else_scope has no if_scope");
  call.fail("else_scope must directly follow its if_scope, at ", branch->location(),
            ", and only once");
}

Construct BuilderCore::begin_else(Site site) {
  Call call(state_, site);
  const std::optional<ir::Stmt> &branch = state_.innermost()->last_if;
  if (!branch) refuse_else(call, nullptr);
  return begin_else_of(*branch, site);
}

Construct BuilderCore::begin_else_of(const ir::Stmt &branch, Site site) {
  Call call(state_, site);
  const ir::Block &block = state_.innermost()->block;
  if (block.empty() || block.back() != branch) refuse_else(call, &branch);
  return open<OpenElse>(call);
}

Construct BuilderCore::begin_if_then_else(const Operand &condition) {
  return open<OpenIfThenElse>(Call(state_, condition.site()), condition);
}

Construct BuilderCore::begin_for(const Operand &begin, const Operand &end, const Operand &step,
                                 Loop kind) {
  return open<OpenFor>(Call(state_, begin.site()), begin, end, step, kind);
}

Construct BuilderCore::begin_while(Site site) { return open<OpenWhile>(Call(state_, site)); }

} // namespace heddle::detail

namespace heddle {
namespace {

using detail::Call;
using detail::Region;

const Region &innermost_loop(const Call &call, std::string_view jump) {
  const auto &loops = call.state().open_loops();
  const detail::OpenLaunch *launch = call.state().launch();
  if (launch && (loops.empty() || !loops.back()->outer_launch))
    call.fail(jump, " is not inside a loop of the launch at ", launch->location,
              ", and a thread cannot leave its launch");
  if (loops.empty()) call.fail(jump, " is not inside a loop");
  return *loops.back();
}

} // namespace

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
