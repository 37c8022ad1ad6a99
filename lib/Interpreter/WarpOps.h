// What the warp operations give.
#pragma once

#include "Interpreter/Thread.h"

#include <deque>

namespace heddle::interpreter {

/// Runs a Warp step for a block's `active` threads, whose numbers rise.
void run_warps(const Step &, std::deque<Thread> &, std::span<const uint32_t> active);

} // namespace heddle::interpreter
