// A vector is emitted as parts of one register each. LLVM could split it itself, but it would pack
// and unpack a long mask at every edge between basic blocks.
//
// A mask is cut like the vector that it was made for, so it has a width in bits. On a chip without
// mask registers, its lanes are integers of that width, each 0 or -1.
#pragma once

#include "Support/Scalars.h"
#include "Target/Chip.h"
#include "heddle/IR/Expr.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

namespace heddle::codegen {

/// Lowest lanes first. A scalar is one part.
using VectorParts = llvm::SmallVector<llvm::Value *, 4>;

int lanes_of(const llvm::Value *part);
int lanes_of(const VectorParts &);

class PartBuilder : public llvm::IRBuilder<> {
public:
  PartBuilder(llvm::LLVMContext &context, const Chip &chip) : IRBuilder(context), chip(chip) {}

  const Chip &chip;
  /// The f32 that a 16-bit float of some DType was made from, where that lost nothing.
  llvm::DenseMap<std::pair<llvm::Value *, unsigned>, llvm::Value *> widened;
  /// The plain vector loads that may be made again in pieces, since no race can change the result.
  llvm::SmallPtrSet<llvm::Value *, 16> repeatable_loads;

  /// A boolean is an i1, and a 16-bit float an i16.
  llvm::Type *type_of(DType);
  /// A boolean is a byte.
  llvm::Type *stored_type_of(DType);
  llvm::Constant *constant(DType, Bits);
  llvm::Value *magnitude(llvm::Value *real) {
    return CreateUnaryIntrinsic(llvm::Intrinsic::fabs, real);
  }
  /// The bits of each lane of a float, as an integer.
  llvm::Value *encoding_of(llvm::Value *);
  /// A scalar's bits, extended with zeros, and back.
  llvm::Value *to_integer(llvm::Value *, int bits);
  llvm::Value *from_integer(llvm::Value *, llvm::Type *);
  /// How many lanes each part has, of a vector of `lanes` elements of `bits` each.
  int part_lanes(int bits, int lanes) const { return std::min(lanes, chip.vector_bits / bits); }

  llvm::Value *slice(llvm::Value *part, int first, int lanes);
  /// The same lanes, in parts of this many.
  VectorParts regroup(const VectorParts &, int part_lanes);
  VectorParts splat(llvm::Value *scalar, int bits, int lanes);
  llvm::Value *reversed(llvm::Value *part);
  /// The first lanes of a vector, or all of them followed by zeros.
  llvm::Value *resized(llvm::Value *vector, int lanes);
  /// The bits of equal scalars or vectors, one after another, as one vector; and back.
  llvm::Value *join(llvm::ArrayRef<llvm::Value *> pieces, llvm::Type *whole);
  VectorParts split(llvm::Value *whole, llvm::Type *piece);
  /// Word k of the result is the word of `part` that the low bits of word k of `order` name.
  llvm::Value *permute_words(llvm::Value *part, llvm::Value *order);
  /// The same for bytes, within each 16 of them. The bytes of `order` must be below 128.
  llvm::Value *permute_bytes(llvm::Value *part, llvm::Value *order);
  /// The same integer or pointer, which LLVM cannot see through. It costs no instruction.
  llvm::Value *opaque(llvm::Value *);
  /// The first lane of each vector, then the second of each, and so on.
  VectorParts interleave(llvm::ArrayRef<VectorParts> vectors);

  /// From a vector of i1 to a part of a mask, and back. Scalars stay as they are.
  llvm::Value *to_mask(llvm::Value *condition, int bits);
  llvm::Value *to_condition(llvm::Value *mask);
  int mask_bits(const VectorParts &mask) const;
  VectorParts splat_mask(llvm::Value *condition, int bits, int lanes);
  VectorParts resize_mask(const VectorParts &mask, int bits);
  /// An i1 that joins all lanes with And or Or.
  llvm::Value *join_lanes(ir::Op, const VectorParts &mask);
  /// An i64 with a bit for each lane.
  llvm::Value *lane_bits(const VectorParts &mask);

  llvm::BasicBlock *make_block(const char *name);
  /// Places `block` last in the function, and goes on there.
  void continue_in(llvm::BasicBlock *block);
  /// An alloca in the entry block, so a loop reuses it.
  llvm::AllocaInst *stack_slot(llvm::Type *, int64_t count = 1);
  /// Stores a vector in a stack slot of its own, and gives the address.
  llvm::Value *spill(const VectorParts &);
  /// Emits an if-else, and a phi for each value that both arms give.
  VectorParts choose(llvm::Value *condition, llvm::function_ref<VectorParts()> if_true,
                     llvm::function_ref<VectorParts()> if_false, bool is_likely = false);
};

/// `action` on each part.
template <class Action> VectorParts map_parts(VectorParts parts, Action action) {
  for (llvm::Value *&part : parts) part = action(part);
  return parts;
}

} // namespace heddle::codegen
