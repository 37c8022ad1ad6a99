// `min`, `max`, `fmin` and `fmax` of f32 and f64.
#pragma once

#include "Backends/Llvm/Emit/FloatFacts.h"
#include "Backends/Llvm/Emit/VectorParts.h"

namespace heddle::codegen {

/// A part, and what is known about it.
struct KnownFloat {
  llvm::Value *value;
  FloatRange range = {};
};

constexpr bool is_extreme(ir::Op op) {
  return op == ir::Op::Min || op == ir::Op::Max || op == ir::Op::FMin || op == ir::Op::FMax;
}

llvm::Value *emit_extreme(PartBuilder &, ir::Op, KnownFloat, KnownFloat);

/// True if `emit_greatest_of_all` is shorter than a `max` for each of that many terms.
bool merges_maxima(const Chip &, size_t count, const FloatRange &total, const FloatRange &terms);
/// The `max` of a total and an even number of parts. It mends the NaNs and the zeros only once.
llvm::Value *emit_greatest_of_all(PartBuilder &, llvm::Value *total, const VectorParts &terms);

} // namespace heddle::codegen
