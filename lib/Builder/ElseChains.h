// A chain of else-ifs is built as nested branches. If that is too deep for the passes, which
// recurse, the chain becomes a loop that runs once and that the chosen arm leaves:
//
//   if a { A } else {                for _ in 0..1 {
//     let c = ...             =>       if a { A; break }
//     if c { C } else { D }            let c = ...
//   }                                  if c { C; break }
//                                      D
//                                    }
#pragma once

#include "IR/Nodes.h"

namespace heddle::detail {

/// Statements that do what the If does. It stands in `depth` scopes, and it is an Error if the
/// result still nests too deeply.
ir::Block flatten_else_chains(const ir::Stmt &branch, int depth);

} // namespace heddle::detail
