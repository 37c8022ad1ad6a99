// Finds the vector cells whose lanes are only ever added up.
#pragma once

#include "IR/Nodes.h"

#include <optional>
#include <unordered_set>

namespace heddle::ir {

/// `select(condition, total + term, total)`, which is how a masked lane updates a sum.
struct MaskedUpdate {
  Expr condition, total, term;
  bool subtracts;
};
std::optional<MaskedUpdate> as_masked_update(const Expr &);

/// The cells of integer vectors that are read only to be added to, or by `reduce_add`. Nothing can
/// tell which lane of such a cell holds a term, so a store may write any lanes with the same sum.
std::unordered_set<Memory> find_sum_accumulators(const Block &);

} // namespace heddle::ir
