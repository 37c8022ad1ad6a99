#include "IR/Threads.h"

#include "IR/Fold.h"
#include "IR/Walk.h"

namespace heddle::ir {

Expr source_lane(const Warp &warp, const Expr &own_lane) {
  switch (warp.op) {
  case WarpOp::ShuffleUp: return own_lane - warp.operand;
  case WarpOp::ShuffleDown: return own_lane + warp.operand;
  case WarpOp::ShuffleXor: return own_lane ^ warp.operand;
  default: return warp.operand;
  }
}

Expr thread_count(const Launch &launch) {
  return launch.extent(Axis::ThreadX) * launch.extent(Axis::ThreadY) * launch.extent(Axis::ThreadZ);
}

bool has_warps_across_rows(const Stmt &stmt) {
  const auto *launch = stmt.as<Launch>();
  return launch &&
         constant_int(launch->extent(Axis::ThreadY) * launch->extent(Axis::ThreadZ)) != 1 &&
         any_stmt(launch->body, is_warp_operation);
}

bool has_only_full_warps(const Launch &launch, int warp_size) {
  Bits factor = 1;
  for (Axis axis : thread_axes) factor *= constant_bits(launch.extent(axis)).value_or(1);
  return factor % warp_size == 0;
}

std::optional<AtomicOp> commuting_op(const Atomic &atomic) {
  bool replaces = atomic.op == AtomicOp::Exchange || atomic.op == AtomicOp::CompareExchange;
  bool rounds = atomic.op == AtomicOp::Add && is_float(atomic.memory.type().element);
  return atomic.variable || replaces || rounds ? std::nullopt : std::optional(atomic.op);
}

bool may_release(const While &loop, const Memory &log) {
  std::unordered_set<Memory> polls;
  return any_stmt(loop.body, [&](const Stmt &stmt) {
    bool writes_polled = any_access(stmt, [&](const Access &access) {
      return access.writes() && polls.contains(access.memory);
    });
    if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->variable && atomic->memory != log)
      polls.insert(atomic->memory);
    return writes_polled;
  });
}

} // namespace heddle::ir
