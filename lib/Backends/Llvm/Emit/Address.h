// Splits the indices of an access into a scalar offset and what each lane adds to it.
#pragma once

#include "Backends/Llvm/Emit/Expressions.h"

namespace heddle::codegen {

/// Memory other than a cell. If its elements are vectors, their lanes are one more dimension.
struct ArrayView {
  DType element;
  ir::Expr base;     ///< A variable whose value is a pointer.
  ir::Exprs strides; ///< Constants or variables, in elements.
  /// Its size is constant, and each offset into it fits an i32.
  bool is_small;
  llvm::MDNode *alias_tag; ///< No two arrays overlap where either is written.
  /// No other thread can reach it while this function runs, so its atomics are plain accesses.
  bool is_private = false;
  /// How many elements it has, if they are in this function's frame.
  int64_t count_in_frame = 0;
  /// A GPU's host code runs on past a requirement that fails on the device, and that was to guard
  /// its indices. Their offsets are then held below this count.
  std::optional<int64_t> kept_below;
  /// A variable: the least bytes that a loop must write for its stores to go past the cache. Absent
  /// if they never should.
  ir::Expr streams_from;
  /// It is an input whose last stride is 1, and which may not fit the cache.
  bool may_miss_cache = false;
};

/// Lane k is at element `offset + k * stride + irregular[k]`.
struct Address {
  ir::Expr offset;
  ir::Expr stride;    ///< Absent if there is an irregular part.
  ir::Expr irregular; ///< A vector of i32 or i64, or absent.

  /// If present, the same lanes are at `flip_base` plus this ramp, whose type may be narrower.
  std::optional<ir::FlippedRamp> flip;
  ir::Expr flip_base;

  /// What each lane adds to `offset`.
  ir::Expr lane_offsets(int lanes) const;
};

Address address_of(const ArrayView &, const ir::Exprs &indices, ExprEmitter &);

} // namespace heddle::codegen
