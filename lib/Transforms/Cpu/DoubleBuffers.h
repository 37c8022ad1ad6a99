// Double buffering: where each round of a loop reads a shared array and then overwrites all of it,
// the rounds alternate between two copies. The new values then go straight to their places, and do
// not wait for the barrier in a context array.
//
//   load v = S[t ^ gap]          load v = S[side, t ^ gap]
//   barrier                =>    store S[side ^ 1, t] = f(v)
//   store S[t] = f(v)            barrier
//                                side ^= 1
#pragma once

#include "IR/Nodes.h"

namespace heddle::ir {

/// The launch must be linearised, so that all threads reach each barrier.
Launch double_buffer(const Launch &);

} // namespace heddle::ir
