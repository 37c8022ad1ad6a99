// Reducers that choose one of their terms and record its position, as argmax does.
#pragma once

#include "Analysis/Ranges.h"

namespace heddle::ir {

/// The total whose term is the loop's own variable, and which the combiner only compares with
/// another position or replaces by one. Any other numbering in the same order then serves as well.
std::optional<size_t> find_position(const Accumulate &, Ranges &);

/// A reduction of some terms, which numbers them from 0 in an i32.
struct Segment {
  /// Its totals and terms are new cells, which are yet to be allocated.
  Accumulate loop;
  /// The combiner, for a term that comes after all those in the totals. It compares no positions.
  Block combine_later;
};
/// Covers `length` iterations, from the one whose variable is `first`.
Segment make_segment(const Accumulate &, size_t position, const Expr &first, const Expr &length);

} // namespace heddle::ir
