// How arrays lie in memory, as far as that is known while compiling.
#pragma once

#include "Analysis/Ranges.h"

#include <unordered_map>

namespace heddle::ir {

/// If its elements are vectors, their lanes are one more dimension.
struct ArrayShape {
  DType element;
  Exprs strides; ///< In elements.
  /// The first extent. Absent unless the array is dense, so that all memory between its ends is
  /// its own.
  Expr length = {};
  int64_t max_count = INT64_MAX; ///< A bound on the elements of a dense array.
  /// No other thread can reach it while this code runs.
  bool is_private = false;
  /// It lies in the function's stack frame, and its count is a constant.
  bool is_in_frame = false;

  static ArrayShape dense(DType, const Exprs &extents, Ranges &);

  bool is_dense() const { return bool(length); }
  /// The elements of a dense array.
  Expr count() const;
  /// True if its count is a constant, and each offset into it fits an i32.
  bool is_small() const;
  /// Whether the `size` elements from `first` on lie inside a dense array.
  Expr holds(const Expr &first, int64_t size) const;
};

/// The allocation's extents, and its lanes as one more if its elements are vectors.
Exprs stored_extents(const Allocate &);

/// The shapes of a function's arrays, for a pass. A stride that a call chooses is a new variable.
class ArrayShapes {
public:
  ArrayShapes(const Function &, Ranges &);

  void declare(const Allocate &);
  /// Null for a cell.
  const ArrayShape *find(const Memory &) const;

private:
  Ranges &ranges_;
  std::unordered_map<Memory, ArrayShape> shapes_;
};

} // namespace heddle::ir
