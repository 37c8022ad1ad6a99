#pragma once

#include "Support/Chip.h"

namespace llvm {
class Function;
} // namespace llvm

namespace heddle::codegen {

/// Puts optimised instructions where LLVM's back end does best with them.
void arrange(llvm::Function &, const Chip &);

} // namespace heddle::codegen
