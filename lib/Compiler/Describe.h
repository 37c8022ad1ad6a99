#pragma once

#include "IR/Interface.h"
#include "Runtime/Abi/Signature.h"

namespace heddle::detail {

/// An interface in the runtime's terms, which know no IR. Messages show extents as they were
/// `written`; the code computes them as they were `lowered`.
Signature describe(const Function &written, const ir::Interface &lowered);

/// What a call runs if it gives one array for any of the signature's in-place pairs.
Function in_place_form(const Function &written, const Signature &);

} // namespace heddle::detail
