// What the passes that copy, merge or drop code have in common.
#pragma once

#include "Transforms/Pass.h"

namespace heddle::ir {

/// Which products fuse depends on how often each is used, and on what is a constant. So a pass that
/// may change either starts with this, which runs lower-intrin if the matter is still open.
Function with_fusion_settled(const Function &, PassContext &);

/// The lanes of a warp: a GPU's own, else what the function has settled on, else the option's.
int warp_size_of(const Interface &, const PassContext &);

/// False if the block's statements can join the block around it, and hold no memory for longer.
bool needs_own_scope(const Block &);

} // namespace heddle::ir
