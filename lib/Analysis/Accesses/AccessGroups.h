// Vector accesses that reach the fields of one record in each lane, as those of a pixel's channels
// do. A group is cheaper to move together than its members are one by one.
#pragma once

#include "Analysis/Accesses/LaneAddress.h"

namespace heddle::ir {

/// Two or more loads, or stores, of one array under one mask.
struct AccessGroup {
  std::vector<const Stmt *> members; ///< In the order of the block.
  /// For each member, the elements from the first member's address to its own.
  std::vector<int64_t> distances;
  /// All members may run just before this statement, or in its place if it is one of them.
  const Stmt *site = nullptr;

  bool is_store() const { return members[0]->as<Store>() != nullptr; }
  /// The distances in rising order, without repeats.
  std::vector<int64_t> fields() const;
};

/// Gives null for memory that is no array, or whose shape is not known yet.
using ShapeLookup = std::function<const ArrayShape *(const Memory &)>;

/// Nested blocks are not searched.
std::vector<AccessGroup> find_access_groups(const Block &, const ShapeLookup &, Ranges &);

} // namespace heddle::ir
