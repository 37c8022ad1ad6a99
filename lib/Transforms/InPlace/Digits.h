// Which iteration of a loop an index belongs to.
#pragma once

#include "Transforms/InPlace/Nests.h"

#include <optional>

namespace heddle::ir {

/// An index read as a number in a mixed radix, of which a loop's iteration number is one digit:
///
///   index = base + stride * (number + offset) + lower + higher
///
/// The loop changes neither `base` nor `stride`. `lower` lies within one stride, as `j` does in
/// `i * cols + j`. `higher` is a multiple of the stride times the loop's length, as the rounds of a
/// grid-stride loop are for its threads. So two equal indices with one base, stride and offset come
/// from the same iteration, provided that the stride is not 0.
struct Digit {
  Expr base, stride;
  int64_t offset = 0;
  bool has_higher = false;
  bool may_stand_still = false; ///< The stride may be 0.
};

/// `index` is in normal form, and is below `extent`. Nothing if it has no such reading.
std::optional<Digit> find_digit(Nests &, const NestLevel &loop, const Expr &index,
                                const Expr &extent);

} // namespace heddle::ir
