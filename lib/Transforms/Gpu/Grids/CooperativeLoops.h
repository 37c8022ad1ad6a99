// Cooperative loops: a *team* of neighbouring threads runs one iteration of a grid, and shares its
// inner loops.
#pragma once

#include "Transforms/Gpu/Grids/BlockReduction.h"
#include "Transforms/Gpu/Grids/Nest.h"

namespace heddle::ir {

struct Team {
  Expr bits;                  ///< The team has 2^bits threads. The host knows it.
  std::vector<size_t> shared; ///< The loops that it shares, by their places in the body.
};

/// Nothing if a thread for each iteration is the better plan, or the only one. A team has at most
/// 2^max_bits threads, or exactly that many if `is_fixed`.
std::optional<Team> plan_team(Writer &host, const Nest &, int max_bits, bool is_fixed);

/// Emits one iteration for a team. `body` is the nest's, with `parts` in place of the cells of its
/// reductions. All threads of the block must get here together, even those of a team that has no
/// iteration and so is not `live`.
void emit_team(Writer &, Threads &, const Team &, const Block &body, const Expr &live,
               const std::vector<Memory> &parts);

} // namespace heddle::ir
