#pragma once

#include "Analysis/Ranges.h"
#include "Backends/OpenClC/Helpers.h"
#include "Target/Chip.h"

namespace heddle::codegen::clc {

/// The definition of an outlined launch. The helpers that it calls are added to `helpers`.
std::string write_kernel(const ir::Stmt &kernel, const std::string &symbol, const Chip &,
                         ir::Ranges &, Helpers &helpers);

} // namespace heddle::codegen::clc
