// Conversions of floats to integers that deal with NaN and overflow only once they have happened.
#pragma once

#include "Backends/Llvm/Emit/FloatFacts.h"
#include "Backends/Llvm/Emit/VectorParts.h"

namespace heddle::codegen {

/// `cast(to, x)` for a vector of f32s, which `careful` gives in all cases. Empty if this is no
/// quicker than that.
VectorParts emit_quick_cast(PartBuilder &, DType to, const VectorParts &x, const FloatRange &,
                            llvm::function_ref<VectorParts()> careful);

} // namespace heddle::codegen
