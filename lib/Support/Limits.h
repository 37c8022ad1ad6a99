// The limits that docs/limits.md states.
#pragma once

#include <cstdint>

namespace heddle {

/// The greatest size, and the greatest magnitude of a stride.
inline constexpr int64_t max_size = (int64_t(1) << 48) - 1;
inline constexpr int max_rank = 16;
/// How deep the author may nest scopes, branches and loops.
inline constexpr int max_nesting = 200;
/// In a function that is built or parsed, at any depth.
inline constexpr int64_t max_statements = 1'000'000;
/// Of one Local allocation, as the author wrote it.
inline constexpr int64_t max_local_bytes = int64_t(1) << 30;
inline constexpr int64_t max_table_bytes = int64_t(1) << 24;
/// Of one print or call_host.
inline constexpr uint64_t max_call_values = 64;

inline constexpr int64_t max_block_threads = 1024;
/// Of all of a block's Shared and SharedDyn memory together.
inline constexpr int64_t max_shared_bytes = int64_t(1) << 20;
/// In one launch.
inline constexpr int64_t max_blocks = int64_t(1) << 62;

inline constexpr int min_warp_size = 32, max_warp_size = 64;
constexpr bool is_warp_size(int64_t lanes) {
  return lanes == min_warp_size || lanes == max_warp_size;
}

} // namespace heddle
