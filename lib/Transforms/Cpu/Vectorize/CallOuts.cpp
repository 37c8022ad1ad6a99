// A Require on lanes fails if any active lane does. A CallOut visits the active lanes in turn.
#include "Analysis/RangeChecks.h"
#include "IR/Fold.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// A scalar condition that implies `holds` in all lanes, if there is a cheap one. What it makes
/// redundant is taken out of `holds`.
Expr split_off_scalar_test(Expr &holds) {
  if (holds.is(Op::Or) && holds[1].is(Op::Broadcast)) {
    Expr test = holds[1][0];
    holds = Expr(holds[0]);
    return test;
  }
  if (!holds.is(Op::Lt) || !holds[0].is(Op::Ramp) || !holds[1].is(Op::Broadcast)) return {};
  std::optional<int64_t> stride = constant_int(holds[0][1]);
  if (!stride || holds[0].dtype() != u64) return {};
  Expr test = run_is_below(holds[0][0], *stride, holds.lanes(), holds[1][0]);
  return test ? fold(Op::Likely, {test}) : test;
}

} // namespace

void Widener::widen_require(const Require &old) {
  Require require{rewrite(old.condition), old.message, rewrite(old.values), old.is_bounds_check};
  Expr &holds = require.condition;
  // Where a scalar test settles it for all lanes, they need not be compared.
  Expr settled = split_off_scalar_test(holds);
  bool varies = holds.type().is_vector() || !std::ranges::all_of(require.values, is_uniform);
  if (Expr active = varies || maybe_idle_ ? active_lanes() : Expr()) holds = holds | ~active;
  if (!require.is_bounds_check)
    holds = reduce_lanes(Op::And, holds);
  else if (std::ranges::any_of(require.values, [](auto &e) { return e.type().is_vector(); }))
    holds = broadcast(holds, lanes_);
  Stmt check(std::move(require), location());
  settled ? emit(If{~settled, {check}}) : emit(check);
}

void Widener::widen_call(const CallOut &old) {
  Expr zero = index_constant(0), one = index_constant(1), all = ramp(zero, one, lanes_);
  Exprs values = rewrite(old.values);
  Expr active = active_lanes();
  if (active) active = broadcast(active, lanes_);
  Memory results = old.variable ? spill(int_constant({old.variable.dtype(), lanes_}, 0)) : Memory();

  Block visit_lanes = build([&] {
    Expr lane = make_variable("lane", i64);
    std::vector<Memory> spilled(values.size());
    for (size_t i = 0; i < values.size(); ++i)
      if (values[i].type().is_vector()) spilled[i] = spill(values[i]);
    Memory mask = active ? spill(active) : Memory();
    Block one_lane = build([&] {
      CallOut call{{}, values, old.function, old.format};
      for (size_t i = 0; i < values.size(); ++i)
        if (spilled[i]) call.values[i] = emit_load(spilled[i], {lane});
      if (results) call.variable = make_variable(old.variable.name(), old.variable.type());
      emit(call);
      if (results) emit(Store{results, {lane}, call.variable});
    });
    if (mask) one_lane = build([&] { emit(If{emit_load(mask, {lane}), one_lane}); });
    emit(For{lane, zero, index_constant(lanes_), one, Loop::Serial, {}, std::move(one_lane)});
  });
  emit(If{active ? reduce_lanes(Op::Or, active) : bool_constant(true), std::move(visit_lanes)});

  if (!results) return;
  Expr gathered = make_variable(old.variable.name(), {old.variable.dtype(), lanes_});
  emit(Load{gathered, results, {all}});
  replace(old.variable, gathered);
}

} // namespace heddle::ir
