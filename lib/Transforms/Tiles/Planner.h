// Lays one tile operation out over the threads of a block.
#pragma once

#include "Analysis/Ranges.h"
#include "Target/Chip.h"
#include "Transforms/Tiles/Layout.h"

#include <unordered_map>

namespace heddle::ir {

struct TilePlan {
  struct Dimension {
    Expr variable, extent;
    std::optional<int64_t> bound; ///< A constant that the loop need not count past.
    DimLayout layout;
    bool indexes_fragment = false;
  };

  /// The ForEach's, and then that of the shared reduction, if there is one.
  std::vector<Dimension> dimensions;
  std::optional<size_t> shared_reduction; ///< Its position in the body.

  /// If true, each thread that holds a copy runs the iteration. If false, only the first does.
  bool writes_fragments = false;
};

struct LaunchLayouts {
  /// How many threads take part: a power of two, or 0 if the count is not a constant.
  int64_t threads = 0;
  /// The shape of each fragment that stays in registers.
  std::unordered_map<Memory, std::vector<int64_t>> shapes;
  /// The layout of each such fragment that an operation uses.
  std::unordered_map<Memory, FragmentLayout> fragments;
  /// Empty if `threads` is 0.
  std::unordered_map<const ForEach *, TilePlan> plans;
};

/// An access that keeps a fragment out of registers.
struct LayoutConflict {
  Memory fragment;
  Location at;
  std::string why;
};

/// Adds the operation's plan to `layouts`, and a layout for each of its fragments that had none.
/// After a conflict, the fragments' layouts are of no use.
std::optional<LayoutConflict> plan_operation(const ForEach &, LaunchLayouts &layouts, const Chip &,
                                             Ranges &);

} // namespace heddle::ir
