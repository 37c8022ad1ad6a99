// Races each kernel against itself without bounds checks.
#pragma once

#include "Rows.h"
#include "heddle/IR/Function.h"
#include "heddle/Runtime/Kernel.h"

namespace heddle::bench {

/// Enters the function, compiled with the default options, under `name`. It also enters its twin
/// without bounds checks, and records what the checks add to the time of a compile.
void enter_kernel(Bench &, Race &, const Function &, const std::vector<Arg> &,
                  const std::string &name = "Heddle");

} // namespace heddle::bench
