// Small facts about launches and what stands in them.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

inline constexpr Axis block_axes[] = {Axis::BlockX, Axis::BlockY, Axis::BlockZ};
inline constexpr Axis thread_axes[] = {Axis::ThreadX, Axis::ThreadY, Axis::ThreadZ};

/// "ThreadX".
constexpr const char *name_of(Axis axis) {
  constexpr std::array names = {"BlockX", "BlockY", "BlockZ", "ThreadX", "ThreadY", "ThreadZ"};
  return names[size_t(axis)];
}

constexpr bool is_shared(Scope scope) {
  return scope == Scope::Shared || scope == Scope::SharedDyn || scope == Scope::Fragment;
}

inline bool allocates_shared(const Stmt &stmt) {
  return stmt.as<Allocate>() && is_shared(stmt.get<Allocate>().scope);
}

inline bool is_launch(const Stmt &stmt) { return stmt.kind() == StmtKind::Launch; }
inline bool is_warp_operation(const Stmt &stmt) { return stmt.kind() == StmtKind::Warp; }

inline bool is_tile_edge(const Stmt &stmt) {
  return stmt.as<Barrier>() && stmt.get<Barrier>().kind != BarrierKind::Plain;
}

/// The operation of an atomic from Add on.
constexpr Op combiner_of(AtomicOp op) {
  constexpr std::array ops = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  return ops[size_t(op) - size_t(AtomicOp::Add)];
}

/// The atomic's op, if atomics of that op leave the same value in any order or grouping. That rules
/// out one whose result is used, and a float sum, which would round differently.
std::optional<AtomicOp> commuting_op(const Atomic &);

/// True if the loop reads an array with an atomic and then writes it, as one that takes and
/// releases a lock does. A kernel's log is no lock.
bool may_release(const While &, const Memory &log = {});

constexpr bool is_shuffle(WarpOp op) { return op != WarpOp::Ballot && op != WarpOp::Reduce; }
/// The lane that a shuffle asks for. It may not exist.
Expr source_lane(const Warp &, const Expr &own_lane);

/// How many threads a block has.
Expr thread_count(const Launch &);
/// True for a launch that has warp operations, and may have threads along y or z.
bool has_warps_across_rows(const Stmt &);
bool has_only_full_warps(const Launch &, int warp_size);

} // namespace heddle::ir
