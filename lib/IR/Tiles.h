// What tile operations and the author's own reductions mean, in plainer statements.
#pragma once

#include "IR/Rewrite.h"

#include <optional>
#include <span>

namespace heddle::ir {

/// Joined to the kind of a loop that stands for a ForEach, for messages. It is never in valid IR.
inline constexpr Loop tile_loop = Loop(8);
/// What a message calls a loop whose iterations must be independent.
std::string_view name_of_independent(Loop kind);

/// True for a ForEach, an Accumulate and the allocation of a Fragment.
bool needs_tile_lowering(const Stmt &);

/// A loop for each variable, of its kind in `kinds`, around the body. There is at least one.
Block loop_nest(const ForEach &, std::span<const Loop> kinds, const Location &);

/// Where a combiner does more than compute, and write the totals or its own Locals.
std::optional<Location> first_effect(const Block &combiner, const std::vector<Memory> &totals);

/// The loop that combines each term as soon as it has it.
For in_order(const Accumulate &);
/// Puts other cells in place of the loop's totals and terms.
Substitution with_cells(const Accumulate &, const std::vector<Memory> &totals,
                        const std::vector<Memory> &terms);

/// Each ForEach becomes Parallel loops that thread 0 runs between two barriers, and each Accumulate
/// a loop of its own kind. That is for readers that run loops in order, and is not valid IR: such a
/// loop names its cells as reductions, though no one op combines them.
Block plain_meaning(const Block &);

} // namespace heddle::ir
