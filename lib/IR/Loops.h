// Facts about a loop that follow from its header and its jumps.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// True if `kind` includes any of `flags`.
constexpr bool has(Loop kind, Loop flags) { return (unsigned(kind) & unsigned(flags)) != 0; }
constexpr Loop without(Loop kind, Loop flags) { return Loop(unsigned(kind) & ~unsigned(flags)); }
/// Its iterations are independent, so a GPU spreads them over a grid, but a CPU runs them in order.
inline constexpr Loop grid_loop = Loop(16);
inline constexpr Loop independent_kinds = Loop::Parallel | Loop::Vectorize | grid_loop;
/// True if the author has promised that the iterations are independent.
constexpr bool is_independent(Loop kind) { return has(kind, independent_kinds); }

inline bool is_loop(const Stmt &stmt) {
  return stmt.as<For>() || stmt.as<While>() || stmt.as<ForEach>() || stmt.as<Accumulate>();
}
/// True for a For whose kind includes any of `flags`.
inline bool is_loop_with(const Stmt &stmt, Loop flags) {
  return stmt.as<For>() && has(stmt.get<For>().kind, flags);
}
inline bool is_jump(const Stmt &stmt) { return stmt.as<Break>() || stmt.as<Continue>(); }
inline bool ends_in_jump(const Block &block) { return !block.empty() && is_jump(block.back()); }

/// The same counting around another body, with no promise of independence and no reductions.
For serial_loop(const For &, Block body);

/// How often a For runs, as a u64, which never overflows.
Expr trip_count(const Expr &begin, const Expr &end, const Expr &step);
/// The same, if it is a constant.
std::optional<uint64_t> constant_trip_count(const For &);

/// A variable that counts as that of a For does.
struct Counter {
  Expr variable, begin, end, step;

  /// A loop with no body, for Ranges and Facts.
  Stmt header() const { return {For{variable, begin, end, step, Loop::Serial}, {}}; }
  bool operator==(const Counter &) const = default;
};
/// Those of a For, an Accumulate, a ForEach or a Launch, the slowest first; else none.
std::vector<Counter> counters_of(const Stmt &);

/// The jumps in a block that belong to the loop around it.
struct Jumps {
  bool breaks = false;
  bool continues = false;
  bool any() const { return breaks || continues; }
};
Jumps jumps_in(const Block &);

} // namespace heddle::ir
