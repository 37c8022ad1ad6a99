#pragma once

#include "IR/Interface.h"
#include "Runtime/Abi/Signature.h"

namespace heddle::detail {

/// An interface in the runtime's terms, which know no IR. Messages show extents as they were
/// `written`; the code computes them as they were `lowered`.
Signature describe(const ir::Interface &written, const ir::Interface &lowered);

} // namespace heddle::detail
