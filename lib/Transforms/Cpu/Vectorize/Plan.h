// Which loops get the lanes, and how many.
#pragma once

#include "Analysis/Uniformity.h"
#include "Transforms/Pass.h"

namespace heddle::ir {

/// False if the loop is not marked Vectorize, or leaves the lanes to such loops inside it.
bool takes_lanes(const For &);
void remark_yields_lanes(PassContext &, const Location &);

struct LanePlan {
  /// The widest element that the lanes compute on.
  int element_bits;
  /// Of the main body: a few registers of that element, whose work overlaps.
  int lanes;
  /// Of the masked body that finishes the loop: one register.
  int tail_lanes;
  /// The main body is masked and is its own tail, as it must be masked if lanes leave an inner
  /// loop.
  bool one_body;
};

LanePlan plan_lanes(const For &, const Uniformity &, const Target &);

} // namespace heddle::ir
