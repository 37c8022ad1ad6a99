#pragma once

#include "Support/Scalars.h"
#include "heddle/IR/Expr.h"

namespace heddle::ir {

/// Operand `k` of an operation, if it is not a constant, is column `k` of its type.
struct Column {
  static constexpr int count = 3, rows = 4096;

  DType type;
  int index;

  /// Columns 0 and 1 hold each pair of edge values, and then random ones.
  const std::vector<Bits> &values() const;
  const Expr &variable() const;
};

} // namespace heddle::ir
