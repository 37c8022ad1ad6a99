// What code that becomes a function of its own uses from outside.
#pragma once

#include "Backends/Llvm/Emit/Storage.h"

namespace heddle::codegen {

/// All of it travels by value. Such code cannot write an outer cell, so cells do too.
struct Captures {
  /// `own` are the variables that the new function binds itself.
  Captures(const ir::Block &body, const ir::Exprs &own, Storage &);

  ir::Exprs variables; ///< The arrays' bases and strides are among them.
  std::vector<ir::Memory> cells;
  std::vector<ir::Memory> arrays;
};

} // namespace heddle::codegen
