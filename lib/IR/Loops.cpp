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
