// Runs a region that holds warp operations one warp at a time. The warp is a small launch of its
// own, so its values pass between lanes in arrays of a few registers, which never reach memory.
//
//   x = A[t]                          for warp in 0..threads / 32
//   y = shuffle_xor(x, 1)       =>      launch threads(lane in 32)
//   if t < 32 { B[t] = y }                x = A[32 * warp + lane]
//                                         y = shuffle_xor(x, 1)
//                                         if warp < 1 { B[32 * warp + lane] = y }
#pragma once

#include "Transforms/Cpu/ContextArrays.h"

namespace heddle::ir {

/// False if the block's shape splits into warps unevenly, or if a warp that ran ahead could pass a
/// warp operation although another warp fails before it.
bool can_run_by_warps(const Launch &, int warp_size);

struct WarpLoop {
  Expr warp;
  Launch lanes; ///< Of exactly one warp.
};

/// Unless the warps `are_full`, their body tests that each thread exists.
WarpLoop make_warp_loop(const Launch &, int warp_size, bool are_full, const ContextArrays &,
                        const Block &region, const Location &);

} // namespace heddle::ir
