// Sharing the inner loops of one iteration among a team of threads.
#pragma once

#include "Transforms/Gpu/Grids/BlockReduction.h"
#include "Transforms/Gpu/Grids/Nest.h"

namespace heddle::ir {

struct Team {
  Expr bits;                  ///< The team has 2^bits threads. The host knows it.
  std::vector<size_t> shared; ///< The loops that it shares, by their places in the body.
};

/// Nothing if a thread for each iteration is the better plan, or the only one.
std::optional<Team> plan_team(Writer &host, const Nest &);

/// One iteration of `body`, which is the nest's but for the cells of its reductions, `parts`. All
/// threads of the block must get here together; a team that is not `live` has no iteration.
void emit_team(Writer &, Threads &, const Team &, const Block &body, const Expr &live,
               const std::vector<Memory> &parts);

} // namespace heddle::ir
