#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Most tiles lie inside their buffers. This gives each ForEach that guards its accesses against
/// the edges a second version for them, without those guards.
Block split_off_edges(const Block &);

} // namespace heddle::ir
