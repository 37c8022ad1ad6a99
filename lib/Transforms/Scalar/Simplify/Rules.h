// The simplifier's algebraic rules, as data. Its tests read the same list.
#pragma once

#include "IR/OpTable.h"

namespace heddle::ir {

/// Replaces `before` with `after`, where `when` is true or absent. All are written as expressions
/// of the text form, over one element type T from `types`, and serve vectors too:
///
///   x y z   any T                      p q   any boolean
///   c d     a constant T               n     a float that is known not to be below 0
///   0 -1    that number as a T         cast  converts to T
///
/// Pattern.cpp adds two functions of constants. The operands of a commutative op match either way
/// round.
struct Rule {
  TypeSet types;
  std::string_view before;
  std::string_view after;
  std::string_view when = {};
};

/// These keep every bit of the result, NaN payloads aside. The first that matches is used.
std::span<const Rule> exact_rules();
/// These may change how the result is rounded, or the sign of a zero.
std::span<const Rule> fast_math_rules();

} // namespace heddle::ir
