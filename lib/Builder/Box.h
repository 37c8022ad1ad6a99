// A tile, as an operand of a tile operation.
#pragma once

#include "Builder/BufferState.h"

namespace heddle::detail {

class Box {
public:
  /// Refuses a Local, and a tile that provably overhangs shared memory.
  Box(Call &, const BufferState &, ir::Exprs origin, ir::Exprs shape);

  const BufferState &array;
  ir::Exprs origin, shape;

  DType type() const { return array.memory.type().element; }
  /// Its extents, but for those of 1 and that of the dimension `dropped`.
  ir::Exprs extents(int dropped = -1) const;
  /// The element that has a place in each of those, and `along` in the one that was dropped.
  ir::Exprs indices(const ir::Exprs &places, int dropped = -1, const ir::Expr &along = {}) const;

  /// True if the element lies in its buffer. Absent if that is certain, or the author's promise.
  ir::Expr guard(const ir::Exprs &indices) const;
  bool provably_overlaps(const Box &) const;

private:
  bool may_overhang(size_t dimension) const;
};

/// True if the two are the same sums of what is computed alike.
bool provably_equal(const ir::Exprs &, const ir::Exprs &);
/// "{4, n}"
std::string shape_text(const ir::Exprs &);

} // namespace heddle::detail
