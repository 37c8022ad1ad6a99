// An array as the emitter sees it.
#pragma once

#include "Analysis/Accesses/ArrayShape.h"
#include "Backends/Llvm/Emit/Expressions.h"

namespace heddle::codegen {

/// Memory other than a cell. Its strides and its length are constants or variables. If it is
/// private, its atomics are plain accesses.
struct ArrayView : ir::ArrayShape {
  ir::Expr base;           ///< A variable whose value is a pointer.
  llvm::MDNode *alias_tag; ///< No two arrays overlap where either is written.
  /// A GPU's host code runs on past a requirement that fails on the device, and that was to guard
  /// its indices. Their offsets are then held below this count.
  std::optional<int64_t> kept_below;
  /// A variable: the least bytes that a loop must write for its stores to go past the cache. Absent
  /// if they never should.
  ir::Expr streams_from;
  /// It is an input whose last stride is 1, and which may not fit the cache.
  bool may_miss_cache = false;
  bool is_read_only = false;

  /// True if two loads of an element agree, even in a kernel with a race. Otherwise an index could
  /// change between its bounds check and its use.
  bool is_stable() const { return is_read_only || is_private; }
};

} // namespace heddle::codegen
