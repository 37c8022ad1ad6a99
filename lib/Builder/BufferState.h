#pragma once

#include "Builder/Call.h"
#include "heddle/Builder/Buffer.h"

namespace heddle::detail {

/// What all copies of a Buffer share.
struct BufferState {
  ir::Memory memory;
  ir::Exprs extents;
  bool is_input = false;
  bool is_table = false;
  bool is_shared = false;
  bool is_threads_own = false; ///< A Local that was made in a launch.
  /// For a Local of rank 0, the region that made it. It obeys the same rules as a Var.
  std::shared_ptr<const Region> cell_region;
  Site site;
};

/// Checks the rank, and the extents that are constant.
BufferState make_array(Call &, std::string_view name, DType, const Extents &);
/// Gives the memory. Throws for shared memory outside a launch.
const ir::Memory &reach(const Call &, const BufferState &);
/// Refuses an input and a table.
void check_writable(const Call &, const BufferState &);

} // namespace heddle::detail
