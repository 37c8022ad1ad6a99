// Guesses which iteration of a loop nest writes a given element.
#pragma once

#include "Transforms/Clearing/AccessTree.h"
#include "Transforms/Clearing/NormalForms.h"

#include <span>

namespace heddle::ir {

/// `written` is an i64 in terms of the counters. Any counter in `wanted` belongs to another
/// iteration, so it counts as known.
struct Equation {
  Expr written, wanted;
};

/// A value for each counter that is likely to solve the equations. The caller must check it.
///
///   i in 0..n, j in 0..8:   8 * i + j = r    gives    i = r / 8,  j = r - 8 * (r / 8)
///
/// The counters come outermost first. One that no equation decides gets its first value.
Exprs guess_witness(std::span<const Counter>, std::span<const Equation>, NormalForms &);

} // namespace heddle::ir
