// Which loops get the lanes, and how many.
#pragma once

#include "Analysis/Uniformity.h"
#include "Transforms/Pass.h"

namespace heddle::ir {

/// The most tasks that a Parallel reduction is cut into.
inline constexpr int64_t max_chunks = 256;

/// False if the loop is not marked Vectorize, or leaves the lanes to such loops inside it.
bool takes_lanes(const For &);
void remark_yields_lanes(PassContext &, const Location &);

struct LanePlan {
  /// The widest element that the lanes compute on.
  int element_bits;
  /// The lanes of the main body. They fill a few registers, whose work overlaps.
  int lanes;
  /// The lanes of the masked body that finishes the loop. They fill one register.
  int tail_lanes;
  /// True if the main body is masked and also serves as the tail. A body whose lanes leave an inner
  /// loop at different times needs masks anyway.
  bool one_body;
  /// Each copy of the body takes long to compile, and its loop's overhead does not matter.
  bool is_long;
};

LanePlan plan_lanes(const For &, const Uniformity &, const Target &);

} // namespace heddle::ir
