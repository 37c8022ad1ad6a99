// Vector stores that between them fill consecutive memory, as those of a pixel's channels do.
#pragma once

#include "heddle/IR/Stmt.h"

#include <functional>
#include <optional>
#include <unordered_map>

namespace heddle::ir {

/// A group of stores with the same mask. Each lane writes one record, and each store one field of
/// it.
struct Interleaving {
  std::vector<const Stmt *> members; ///< By rising address.
  const Stmt *site;                  ///< The last to run. The others may all be moved there.
};

/// True if some index is a vector whose lanes are not evenly spaced.
bool has_irregular_index(const Exprs &indices);

/// The distance in elements between adjacent lanes of an access to a dense array, if it is a
/// constant. An extent that is not known is absent.
std::optional<int64_t> dense_lane_stride(const Exprs &indices, const Exprs &extents);

/// The same for a store to an array from outside the block. Nothing unless its last stride is 1.
using LaneStride = std::function<std::optional<int64_t>(const Stmt &store)>;

/// Maps each member to its group. Nested blocks are not searched.
using Interleavings = std::unordered_map<const Stmt *, std::shared_ptr<const Interleaving>>;
Interleavings find_interleavings(const Block &, const LaneStride &);

} // namespace heddle::ir
