// Loop fission at barriers: cuts a block's body into regions, so that each can become a loop over
// the threads.
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// Allocates an element of `type`, or an array of `extents`, for each thread. The thread's number
/// is the last index.
Allocate for_each_thread(const Launch &, const std::string &name, Type type, Exprs extents = {});

/// True for a branch that only thread 0 takes, and that holds a loop. It is a region of its own,
/// which needs no loop over the threads, so the lanes are free for its own loops.
bool is_solo_loop(const Stmt &, const Launch &);

/// The body of a linearised launch, as code that runs once a block. Each Scoped in it is a
/// *region*: statements that each thread runs, in any order of the threads. No Barrier is
/// left, and no Warp if it `splits_at_warp_ops`.
///
/// It is not valid IR: what a region declares stays visible after it, and the conditions and
/// bounds outside regions, on which all threads agree, may use what belongs to a thread.
Block split_into_regions(const Launch &, int warp_size, bool splits_at_warp_ops);

} // namespace heddle::ir
