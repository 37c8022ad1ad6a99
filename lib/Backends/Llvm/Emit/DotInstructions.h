// The instructions that add neighbouring narrow lanes, or their products, into wider ones.
#pragma once

#include "Analysis/Ranges.h"
#include "Backends/Llvm/Emit/VectorParts.h"

namespace heddle::codegen {

/// True if the chip has `sum_differences`, and `sum_products` for 16-bit lanes.
bool has_dot_instructions(const Chip &);
/// True if `sum_products` takes bytes whose products lie in this range.
bool sums_byte_products(const Chip &, ir::Range products);

/// Two parts: u8s and i8s, or i16s and i16s.
struct Factors {
  llvm::Value *left = nullptr, *right = nullptr;
};

/// i32s that each sum the products of four bytes, or of two i16s, less those of `subtracted`. For
/// bytes, the chip must take both products and their difference.
llvm::Value *sum_products(PartBuilder &, Factors added, Factors subtracted = {});
/// i64s that each sum the absolute differences of eight u8s.
llvm::Value *sum_differences(PartBuilder &, llvm::Value *, llvm::Value *);

/// `part`, followed by zeros up to this many lanes.
llvm::Value *padded_with_zeros(PartBuilder &, llvm::Value *part, int lanes);

} // namespace heddle::codegen
