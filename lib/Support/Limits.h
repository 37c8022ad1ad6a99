// The limits that docs/meanings.md states.
#pragma once

#include <cstdint>

namespace heddle {

/// The greatest size, and the greatest magnitude of a stride.
inline constexpr int64_t max_size = (int64_t(1) << 48) - 1;
inline constexpr int max_rank = 16;
/// How deep the author may nest scopes, branches and loops.
inline constexpr int max_nesting = 200;
/// Of one Local allocation, as the author wrote it.
inline constexpr int64_t max_local_bytes = int64_t(1) << 30;

} // namespace heddle
