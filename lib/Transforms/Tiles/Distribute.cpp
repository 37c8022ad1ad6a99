#include "Transforms/Tiles/Distribute.h"

#include "IR/Threads.h"
#include "Transforms/Tiles/SharedReduction.h"

namespace heddle::ir {
namespace {

/// For any number of threads: they take the iterations in turn.
void deal_in_turn(Writer &out, const ForEach &each, const Launch &launch) {
  Expr count = index_constant(1);
  for (const Expr &extent : each.extents) count = out.let("count", out.times(count, extent));
  out.loop("place", launch.thread, count, thread_count(launch), [&](Expr place) {
    for (size_t d = each.extents.size(); d-- > 0;) {
      out.emit(Let{each.variables[d], d == 0 ? place : place % each.extents[d]});
      place = place / each.extents[d];
    }
    out.emit(each.body);
  });
}

void follow_plan(Writer &out, const ForEach &each, const TileBlock &block) {
  ThreadLoops loops(out, each, block);
  out.when(loops.takes_part(), [&] { loops.emit_loops(loops.outer, each.body, loops.outer_bits); });
}

} // namespace

void distribute(Writer &out, const ForEach &each, TileBlock &block) {
  out.emit(Barrier{.kind = BarrierKind::BeginTile});
  if (block.layouts.threads == 0)
    deal_in_turn(out, each, block.launch);
  else if (block.layouts.plans.at(&each).shared_reduction)
    emit_shared_reduction(out, each, block);
  else
    follow_plan(out, each, block);
  out.emit(Barrier{.kind = BarrierKind::EndTile});
}

} // namespace heddle::ir
