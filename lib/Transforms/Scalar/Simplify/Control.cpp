// Branches, loops and launches.
#include "Analysis/Linear.h"
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "Transforms/Pass.h"
#include "Transforms/Scalar/Simplify/Simplifier.h"

namespace heddle::ir {
namespace {

void drop_last_continue(Block &body) {
  if (!body.empty() && body.back().as<Continue>()) body.pop_back();
}

/// How often a loop runs, if that is surely 0 or surely 1.
std::optional<int> few_trips(const For &loop, Ranges &ranges) {
  Range step = ranges.of(loop.step);
  if (step.low < 0 && step.high > 0) return std::nullopt;
  bool rises = step.high > 0;
  Range distance = rises ? range_of_difference(loop.end, loop.begin, ranges)
                         : range_of_difference(loop.begin, loop.end, ranges);
  if (distance.high <= 0 || (step.low == 0 && step.high == 0)) return 0;
  if (distance.low > 0 && distance.high <= (rises ? step.low : -step.high)) return 1;
  return std::nullopt;
}

} // namespace

bool Simplifier::proves(const Expr &condition, bool truth) {
  return is_cold_ ? constant_int(condition) == int64_t(truth) : facts_.prove(condition, truth);
}

void Simplifier::visit_once(const Block &block) {
  if (!needs_own_scope(block)) return splice(block);
  Block body = rewrite(block);
  forget_stores(body);
  emit(Scoped{std::move(body)});
}

void Simplifier::visit_if(const If &old) {
  // The hint is set aside, so that it stays at the root whatever becomes of the rest.
  bool unlikely = is_unlikely(old.condition);
  const Expr &hinted = unlikely ? old.condition[0] : old.condition;
  bool has_hint = hinted.is(Op::Likely);
  Expr condition = value_of(has_hint ? hinted[0] : hinted);
  if (has_hint) condition = fold(Op::Likely, {condition});
  condition = algebra_.simplify(unlikely ? ~condition : condition);
  // A hint says that the branch can go both ways, so a proof would fail.
  for (bool truth : {true, false})
    if (has_hint ? constant_int(condition) == int64_t(truth) : proves(condition, truth))
      return visit_once(truth ? old.then_body : old.else_body);

  auto arm = [&](const Block &body, bool truth) {
    if (body.empty()) return body;
    return build([&] {
      assume(condition, truth);
      bool was_cold = std::exchange(is_cold_, is_cold_ || (has_hint && truth == unlikely));
      splice(body);
      is_cold_ = was_cold;
    });
  };
  int first_new = algebra_.next_number();
  If branch{condition, arm(old.then_body, true), arm(old.else_body, false)};
  if (convert_to_selects(branch, first_new)) return;

  for (bool truth : {true, false}) {
    const Block &body = truth ? branch.then_body : branch.else_body;
    if (ends_in_jump(body))
      assume(condition, !truth);
    else
      forget_stores(body);
  }
  if (branch.then_body.empty()) {
    branch.condition = algebra_.simplify(~condition);
    std::swap(branch.then_body, branch.else_body);
  }
  if (!branch.then_body.empty()) emit(std::move(branch));
}

void Simplifier::visit_for(const For &old) {
  For loop{old.variable,      rewrite(old.begin), rewrite(old.end),
           rewrite(old.step), old.kind,           old.reductions};
  std::optional<int> trips = few_trips(loop, algebra_.ranges());
  if (trips == 0) return;
  if (trips == 1 && !jumps_in(old.body).any()) {
    replace(old.variable, loop.begin);
    return visit_once(old.body);
  }

  Stmt header(loop, {});
  algebra_.declare(header);
  forget_stores(old.body);
  loop.body = build([&] {
    facts_.assume(header);
    if (constant_int(loop.step) > 0)
      record_truth(algebra_.simplify(lt(loop.variable, loop.end)), true);
    splice(old.body);
  });
  drop_last_continue(loop.body);
  if (!loop.body.empty() && !loop.body[0].as<Break>()) emit(std::move(loop));
}

void Simplifier::visit_while(const While &old) {
  forget_stores(old.body);
  Block body = rewrite(old.body);
  drop_last_continue(body);
  if (body.empty() || !body.back().as<Break>()) return emit(While{std::move(body)});

  Block once(body.begin(), body.end() - 1);
  if (jumps_in(once).any()) return emit(While{std::move(body)});
  if (needs_own_scope(once)) return emit(Scoped{std::move(once)});
  for (const Stmt &stmt : once) emit(stmt);
}

void Simplifier::visit_launch(const Launch &old) {
  Launch launch{old.variables, old.extents, old.thread};
  for (Expr &extent : launch.extents) extent = rewrite(extent);
  rewrite_shared_extents(old);
  Stmt header(launch, {});
  algebra_.declare(header);
  auto is_flat = [&](Axis axis) { return constant_int(launch.extent(axis)) == 1; };
  is_outside_launches_ = false;
  launch.body = build([&] {
    facts_.assume(header);
    for (size_t i = 0; i < launch.extents.size(); ++i) {
      if (is_flat(Axis(i))) replace(launch.variables[i], finish(index_constant(0)));
      record_truth(algebra_.simplify(lt(launch.variables[i], launch.extents[i])), true);
    }
    if (is_flat(Axis::ThreadY) && is_flat(Axis::ThreadZ))
      replace(launch.thread, rewrite(launch.variable(Axis::ThreadX)));
    splice(old.body);
  });
  is_outside_launches_ = true;
  emit(std::move(launch));
}

void Simplifier::visit_require(const Require &old) {
  Expr condition = value_of(old.condition);
  // check-bounds has tried harder to prove its checks, and another try would use up the budget.
  if (old.is_bounds_check ? constant_int(condition) == 1 : proves(condition, true)) return;
  emit(Require{condition, old.message, rewrite(old.values), old.is_bounds_check, old.is_deferred});
  if (old.is_deferred) return;
  old.is_bounds_check ? record_truth(condition, true) : assume(condition, true);
}

} // namespace heddle::ir
