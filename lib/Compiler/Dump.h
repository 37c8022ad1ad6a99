// What HEDDLE_DUMP asks for: a file for each form that a function takes.
#pragma once

#include "Backends/Backend.h"
#include "Transforms/PassRunner.h"

namespace heddle::detail {

/// Both are empty unless the variable names a folder.
struct Dump {
  explicit Dump(const Function &);

  ir::PassObserver after_pass;
  codegen::Observer on_code;
};

} // namespace heddle::detail
