#pragma once

#include "IR/Nodes.h"

namespace heddle::detail {

/// The user may allocate anywhere. This moves each allocation to where the IR requires it:
///
/// - Shared memory stands at the top of its launch. If it was made outside, each launch that uses
///   it gets its own.
/// - A Global made inside a launch stands just before it.
/// - A Local made outside a launch and used inside is a Global.
/// - A Local of rank 0 that takes an atomic is an array of one element, not a cell.
///
/// The extents must be known at the new place. The body must have no unused loads.
ir::Block place_allocations(ir::Block body);

} // namespace heddle::detail
