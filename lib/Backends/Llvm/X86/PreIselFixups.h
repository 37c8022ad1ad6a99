#pragma once

#include "Target/Chip.h"

namespace llvm {
class Function;
} // namespace llvm

namespace heddle::codegen {

/// Puts optimised instructions where LLVM's back end does best with them.
void fix_up_before_isel(llvm::Function &, const Chip &);

} // namespace heddle::codegen
