// An arm of a branch whose updates must visit the lanes one by one anyway runs as scalar code, once
// for each lane that takes it. The other lanes then cost nothing, however few take part.
#include "Analysis/Cost.h"
#include "IR/BoundsChecks.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Widener.h"

#include <algorithm>

namespace heddle::ir {

bool Widener::runs_lane_by_lane(const Block &arm) const {
  // With more work than this, in the units of `cost_of`, the lanes gain more than they waste.
  constexpr int64_t max_cost = 32;
  auto is_obstacle = [](const Stmt &stmt) {
    return is_loop(stmt) || is_jump(stmt) || has_ordered_effect(stmt) || effects(stmt).convergent;
  };
  auto updates_own_place = [&](const Stmt &stmt) {
    const auto *atomic = stmt.as<Atomic>();
    return atomic &&
           std::ranges::any_of(atomic->indices, [&](auto &e) { return uniformity_.varies(e); });
  };
  bool pays = std::ranges::any_of(arm, updates_own_place) && cost_of(arm) <= max_cost;
  if (!(pays || chip_.costs.forced.contains(Choice::SerialArm)) || any_stmt(arm, is_obstacle))
    return false;
  // Such memory has a vector where the arm expects a scalar.
  return std::ranges::none_of(free_symbols(arm).memories, [&](const Memory &memory) {
    return uniformity_.varies(memory) || cell_depths_.contains(memory);
  });
}

void Widener::visit_active_lanes(const Block &arm) {
  Expr places = ramp(int_constant(u64, 0), int_constant(u64, 1), lanes_);
  Expr active = cast(u64, broadcast(active_lanes(), lanes_));
  Expr all = emit_let("active", reduce_lanes(Op::Or, active << places));
  choices.add(Choice::SerialArm);
  emit(If{ne(all, 0), build([&] {
            FreeSymbols free = free_symbols(arm);
            Exprs values = rewrite(free.variables);
            std::vector<Memory> spilled;
            for (const Expr &value : values)
              spilled.push_back(is_uniform(value) || value.is(Op::Ramp) ? Memory() : spill(value));
            Memory left = emit_cell("left", all);

            emit(While{build([&] {
              Expr bits = emit_load(left), lane = cast(i64, fold(Op::Ctz, {bits}));
              Substitution scalars;
              for (size_t i = 0; i < values.size(); ++i) {
                Expr value = values[i];
                if (spilled[i])
                  value = emit_load(spilled[i], {lane});
                else if (value.type().is_vector())
                  value = value.is(Op::Ramp) ? value[0] + value[1] * cast(value.dtype(), lane)
                                             : value[0];
                scalars.exprs.emplace_back(free.variables[i], shallow(value));
              }
              for (const Memory &memory : free.memories)
                scalars.memories.emplace_back(memory, rewrite(memory));
              emit(clone(arm, scalars));
              Expr rest = bits & (bits - 1);
              emit(Store{left, {}, rest});
              emit(If{eq(rest, 0), {Stmt(Break(), location())}});
            })});
          })});
}

Memory Widener::spill(const Expr &vector) {
  Memory lanes = make_memory("lanes", vector.dtype(), 1);
  emit(Allocate{lanes, Scope::Local, {index_constant(lanes_)}});
  emit(Store{lanes, {ramp(index_constant(0), index_constant(1), lanes_)}, vector});
  return lanes;
}

} // namespace heddle::ir
