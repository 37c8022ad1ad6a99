// The author's own combiners, for loops, warps and tiles.
#pragma once

#include "Coverage.h"
#include "heddle/Builder/IRBuilder.h"

namespace heddle::fuzz {

ir::Op op_of(Feature reduction);

/// Does what a built-in combiner does. If it `ranks`, two more values find the first of the
/// positions with the greatest or the least key.
class OwnReducer : public Reducer {
public:
  OwnReducer(Feature how, DType, bool ranks);

  Values terms(const Value &term, const Value &position) const;
  /// Each of the totals shows in it.
  Value result(const Values &totals) const;
};

} // namespace heddle::fuzz
