#include "IR/Loops.h"

#include "IR/Fold.h"
#include "IR/Walk.h"

namespace heddle::ir {

For serial_loop(const For &loop, Block body) {
  Loop kind = without(loop.kind, independent_kinds);
  return {loop.variable, loop.begin, loop.end, loop.step, kind, {}, std::move(body)};
}

Expr trip_count(const Expr &begin, const Expr &end, const Expr &step) {
  Expr rises = lt(0, step);
  Expr low = select(rises, begin, end), high = select(rises, end, begin);
  DType type = step.dtype() == i32 ? u32 : u64;
  Expr distance = cast(type, max(high, low) - low);
  Expr stride = cast(type, fold(Op::Abs, {step}));
  if (constant_int(stride) == 1) return cast(u64, distance);
  Expr runs = ne(distance, 0) & ne(step, 0);
  return cast(u64, select(runs, (distance - 1) / stride + 1, int_constant(type, 0)));
}

std::optional<uint64_t> constant_trip_count(const For &loop) {
  return constant_bits(trip_count(loop.begin, loop.end, loop.step));
}

std::vector<Counter> counters_of(const Stmt &stmt) {
  if (const auto *loop = stmt.as<For>())
    return {{loop->variable, loop->begin, loop->end, loop->step}};
  Expr zero = index_constant(0), one = index_constant(1);
  if (const auto *sum = stmt.as<Accumulate>()) return {{sum->variable, sum->begin, sum->end, one}};
  std::vector<Counter> counters;
  if (const auto *each = stmt.as<ForEach>())
    for (size_t d = 0; d < each->variables.size(); ++d)
      counters.push_back({each->variables[d], zero, each->extents[d], one});
  if (const auto *launch = stmt.as<Launch>())
    for (Axis axis :
         {Axis::BlockZ, Axis::BlockY, Axis::BlockX, Axis::ThreadZ, Axis::ThreadY, Axis::ThreadX})
      counters.push_back({launch->variable(axis), zero, launch->extent(axis), one});
  return counters;
}

Jumps jumps_in(const Block &block) {
  Jumps jumps;
  for (const Stmt &stmt : block) {
    jumps.breaks |= stmt.kind() == StmtKind::Break;
    jumps.continues |= stmt.kind() == StmtKind::Continue;
    if (is_loop(stmt)) continue;
    for_each_block(stmt, [&](const Block &inner) {
      Jumps found = jumps_in(inner);
      jumps.breaks |= found.breaks;
      jumps.continues |= found.continues;
    });
  }
  return jumps;
}

} // namespace heddle::ir
