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

/// True if some index is a vector whose lanes are not evenly spaced.
bool has_irregular_index(const Stmt &access);

/// The elements from one lane of an access to the next in a dense array, if that is a constant. An
/// absent extent is an unknown one.
std::optional<int64_t> dense_lane_stride(const Stmt &access, const Exprs &extents);

/// The same for a store to an array from outside the block. Nothing unless its last stride is 1.
using LaneStride = std::function<std::optional<int64_t>(const Stmt &store)>;

/// By each member. It looks into no nested block.
using Interleavings = std::unordered_map<const Stmt *, std::shared_ptr<const Interleaving>>;
Interleavings find_interleavings(const Block &, const LaneStride &);

} // namespace heddle::ir
