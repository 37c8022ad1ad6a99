// A tile, as an operand of a tile operation.
#pragma once

#include "Builder/BufferState.h"

namespace heddle::detail {

class Box {
public:
  /// Refuses a Local, and a tile that provably overhangs shared memory.
  Box(Call &, std::shared_ptr<const BufferState>, ir::Exprs origin, ir::Exprs shape);

  const BufferState &array;
  ir::Exprs origin, shape;

  DType type() const { return array.memory.type().element; }
  /// Its extents, leaving out those that are 1 and the dimension `dropped`.
  ir::Exprs extents(int dropped = -1) const;
  /// The indices in the buffer, given a position in each of those extents and `along` in `dropped`.
  ir::Exprs indices(const ir::Exprs &places, int dropped = -1, const ir::Expr &along = {}) const;

  /// The condition that the element lies in its buffer. Absent if that is certain, and for shared
  /// memory, where the user must keep the tile inside.
  ir::Expr guard(const ir::Exprs &indices) const;
  bool provably_overlaps(const Box &) const;

private:
  bool may_overhang(size_t dimension) const;

  /// Keeps `array` alive, since an open construct may outlive the Tile that it was given.
  std::shared_ptr<const BufferState> owner_;
};

/// True if each pair has the same linear form, with terms compared by structure.
bool provably_equal(const ir::Exprs &, const ir::Exprs &);
/// "{4, n}"
std::string shape_text(const ir::Exprs &);

} // namespace heddle::detail
