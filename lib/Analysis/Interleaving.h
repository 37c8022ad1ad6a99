// Vector stores that between them fill consecutive memory, as those of a pixel's channels do.
#pragma once

#include "heddle/IR/Stmt.h"

#include <functional>
#include <optional>
#include <unordered_map>

namespace heddle::ir {

/// Each lane stores one record, and each member one of its fields. They have one mask.
struct Interleaving {
  std::vector<const Stmt *> members; ///< By rising address.
  const Stmt *site;                  ///< The last to run. The others may all be moved there.
};

/// The elements from one lane of a store to the next. Nothing unless that is a constant, and the
/// array's last dimension is dense.
using LaneStride = std::function<std::optional<int64_t>(const Stmt &store)>;

/// By each member. It looks into no nested block.
using Interleavings = std::unordered_map<const Stmt *, std::shared_ptr<const Interleaving>>;
Interleavings find_interleavings(const Block &, const LaneStride &);

} // namespace heddle::ir
