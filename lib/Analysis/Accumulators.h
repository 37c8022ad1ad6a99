// Finds the vector cells whose lanes are only ever combined.
#pragma once

#include "IR/Nodes.h"

#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace heddle::ir {

/// `select(condition, total + term, total)`, which is how a masked lane updates a sum.
struct MaskedUpdate {
  Expr condition, total, term;
  bool subtracts;
};
std::optional<MaskedUpdate> as_masked_update(const Expr &);

/// The vector cells that hold a sum of integers or a maximum of floats, and are read only to take
/// more terms or to be reduced. Nothing can tell which lane of such a cell holds a term, so a store
/// may write any lanes that reduce to the same.
struct Accumulators {
  std::unordered_set<Memory> cells;
  std::unordered_map<Expr, Memory> sources; ///< The cell that each variable was loaded from.

  bool is_loaded_from(const Expr &e, const Memory &cell) const {
    auto source = sources.find(e);
    return source != sources.end() && source->second == cell;
  }
};
Accumulators find_accumulators(const Block &);

} // namespace heddle::ir
