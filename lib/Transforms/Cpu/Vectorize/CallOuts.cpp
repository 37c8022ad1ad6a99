// A Require on lanes fails if any active lane does. A CallOut visits the active lanes in turn.
#include "IR/Fold.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

namespace heddle::ir {

void Widener::widen_require(const Require &require) {
  Expr holds = rewrite(require.condition);
  if (Expr active = holds.type().is_vector() || maybe_idle_ ? active_lanes() : Expr())
    holds = holds | ~active;
  emit(Require{holds.type().is_vector() ? reduce_lanes(Op::And, holds) : holds, require.message});
}

void Widener::widen_call(const CallOut &old) {
  Expr zero = index_constant(0), one = index_constant(1), all = ramp(zero, one, lanes_);
  auto spill = [&](const Expr &vector) {
    Memory lanes = make_memory("lanes", vector.dtype(), 1);
    emit(Allocate{lanes, Scope::Local, {index_constant(lanes_)}});
    emit(Store{lanes, {all}, vector});
    return lanes;
  };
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
