// The kernels that are timed, written as a user would write them.
#pragma once

#include "heddle/Builder/IRBuilder.h"

namespace heddle::bench {

inline constexpr Loop all_lanes_and_cores = Loop::Parallel | Loop::Vectorize;

/// (f32 A{n}, f32 B{n}, f32 C{n})
Function add();
/// (f32 c_re, f32 c_im, i32 steps{rows, cols})
Function escape_time();
/// (i32 steps{n})
Function collatz();
/// (f32 sorted{n}, f32 keys{m}, i32 places{m})
Function binary_search();
/// (f32 A{rows, cols}, f32 maxima{rows})
Function row_maximum();
/// (f32 values{blocks, 256}, f32 sums{blocks})
Function tree_sum();
inline constexpr int sort_threads = 256, byte_values = 256;
/// (i32 values{blocks, 256}, i32 sorted{blocks, 256})
Function bitonic_sort();
/// (u8 bytes{n}, i32 counts{256})
Function shared_histogram();
/// (X{n}, Y{n}), through a tile of that scope for each block.
Function tiled_clamp(DType, Scope, int64_t tile_length, int threads);
inline constexpr float clamp_low = 0.25f, clamp_high = 0.5f;
/// (f32 A{rows, 4096}, f32 maxima{rows})
Function tiled_row_maximum();
/// (f32 X{n}, f32 Y{n})
Function mapping(Value (*function)(Operand));
/// (f32 X{rows, cols}, f32 Y{rows, cols})
Function softmax();
/// (f32 limit, f32 X{n}, i64 places{n}, i64 count{1})
Function places_below();
/// (for each type: values{n}, u64 valid{ceildiv(n, 64)}; i64 places{n}, i64 count{1}): the rows in
/// which each column is valid, and column k is at least k.
Function wide_filter(const std::vector<DType> &types);

} // namespace heddle::bench
