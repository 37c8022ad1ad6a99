// Reading the rules of Rules.h, and applying them.
#pragma once

#include "Support/Scalars.h"
#include "Transforms/Scalar/Simplify/Rules.h"

namespace heddle::ir {

struct Pattern {
  enum class Kind { Wildcard, Number, Truth, Operation, Function };
  static constexpr std::string_view wildcards = "xyzncdpq";

  Kind kind = Kind::Truth;
  char letter = 0;   ///< Of a wildcard.
  double number = 1; ///< Of a number or a truth.
  Op op = {};
  Bits (*function)(DType, Bits) = nullptr;
  std::vector<Pattern> operands;

  /// An empty text is `true`.
  static Pattern parse(std::string_view);

  bool is_boolean_wildcard() const { return letter == 'p' || letter == 'q'; }
  bool is_constant_wildcard() const { return letter == 'c' || letter == 'd'; }
};

/// True if the first two operands may change places.
bool is_commutative(Op);

/// What the first rule that matches at the root of `operation` gives, or else `operation`.
/// Repeated wildcards match the same node only.
Expr apply_rules(const Expr &operation, bool fast_math);

} // namespace heddle::ir
