#pragma once

#include "IR/Nodes.h"
#include "Support/Limits.h"

namespace heddle::ir {

/// No valid function nests blocks deeper, so walks may recurse. Passes add to the author's nesting.
inline constexpr int max_block_depth = 3 * max_nesting + 40;
/// Of one Local allocation. Passes copy the author's for each lane, or each chunk of a loop.
inline constexpr int64_t max_widened_local_bytes = 256 * max_local_bytes;

/// Throws an Error at the first statement or declaration that breaks a rule of docs/text-form.md.
/// It takes time linear in the number of nodes.
void verify(const Function &);

[[noreturn]] void fail_nested_too_deep(const Location &);

} // namespace heddle::ir
