#pragma once

#include "Transforms/Gpu/Grids/Nest.h"
#include "Transforms/Writer.h"

namespace heddle::ir {

/// Gives, for each of these allocations in the nest, the most elements that any iteration asks for.
/// It hands `emit_loop` a reduction that finds them, and fails the call on a negative extent. If
/// the sizes depend on what the nest writes, it gives nothing and emits nothing.
std::optional<Exprs> bound_allocations(const Nest &, const Block &allocations, Writer &host,
                                       const std::function<void(const For &)> &emit_loop);

} // namespace heddle::ir
