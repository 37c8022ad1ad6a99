#include "Backends/Llvm/Emit/VectorParts.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>

namespace heddle::codegen {

int lanes_of(const llvm::Value *part) {
  const auto *type = llvm::dyn_cast<llvm::FixedVectorType>(part->getType());
  return type ? int(type->getNumElements()) : 1;
}

int lanes_of(const VectorParts &parts) { return int(parts.size()) * lanes_of(parts[0]); }

llvm::Type *PartBuilder::type_of(DType type) {
  if (type == f32 || type == f64) return type == f32 ? getFloatTy() : getDoubleTy();
  return getIntNTy(type == boolean ? 1 : bits(type));
}

llvm::Type *PartBuilder::stored_type_of(DType type) {
  return type == boolean ? getInt8Ty() : type_of(type);
}

llvm::Constant *PartBuilder::constant(DType type, Bits value) {
  llvm::APInt encoding = llvm::APInt(64, value).trunc(type_of(type)->getScalarSizeInBits());
  return llvm::ConstantExpr::getBitCast(getInt(encoding), type_of(type));
}

llvm::Value *PartBuilder::encoding_of(llvm::Value *real) {
  llvm::Type *type = real->getType();
  return CreateBitCast(real, type->getWithNewType(getIntNTy(type->getScalarSizeInBits())));
}

llvm::Value *PartBuilder::to_integer(llvm::Value *value, int bits) {
  if (value->getType()->isPointerTy()) return CreatePtrToInt(value, getIntNTy(bits));
  llvm::Type *own = getIntNTy(value->getType()->getScalarSizeInBits());
  return CreateZExt(CreateBitCast(value, own), getIntNTy(bits));
}

llvm::Value *PartBuilder::from_integer(llvm::Value *value, llvm::Type *type) {
  return CreateBitCast(CreateTrunc(value, getIntNTy(type->getScalarSizeInBits())), type);
}

/// A piece of what was loaded is loaded again on its own, so that it can be the memory operand of
/// the instruction that widens it. LLVM does that only for pieces of 128 bits or more.
llvm::Value *PartBuilder::slice(llvm::Value *part, int first, int lanes) {
  llvm::Type *element = part->getType()->getScalarType();
  if (!repeatable_loads.contains(part) || lanes * element->getScalarSizeInBits() >= 128)
    return CreateShuffleVector(part, llvm::createSequentialMask(first, lanes, 0));
  auto *whole = llvm::cast<llvm::LoadInst>(part);
  InsertPointGuard here(*this);
  SetInsertPoint(whole);
  llvm::LoadInst *piece = CreateAlignedLoad(
      llvm::FixedVectorType::get(element, lanes),
      CreateConstGEP1_64(element, whole->getPointerOperand(), first), whole->getAlign());
  piece->copyMetadata(*whole);
  return piece;
}

VectorParts PartBuilder::regroup(const VectorParts &parts, int part_lanes) {
  int had = lanes_of(parts[0]);
  if (had == part_lanes) return parts;
  VectorParts result;
  if (had > part_lanes) {
    for (llvm::Value *part : parts)
      for (int first = 0; first < had; first += part_lanes)
        result.push_back(slice(part, first, part_lanes));
    return result;
  }
  for (size_t first = 0, count = part_lanes / had; first < parts.size(); first += count)
    result.push_back(llvm::concatenateVectors(*this, llvm::ArrayRef(parts).slice(first, count)));
  return result;
}

VectorParts PartBuilder::interleave(llvm::ArrayRef<VectorParts> vectors) {
  size_t count = vectors.size();
  if (count == 1) return vectors[0];
  // A shuffle of two registers is one instruction or few, so pairs go first.
  if (count > 2 && count % 2 == 0) {
    llvm::SmallVector<VectorParts, 4> pairs;
    for (size_t i = 0; i < count / 2; ++i)
      pairs.push_back(interleave({vectors[i], vectors[i + count / 2]}));
    return interleave(pairs);
  }
  VectorParts result;
  for (size_t i = 0; i < vectors[0].size(); ++i) {
    int lanes = lanes_of(vectors[0][i]);
    llvm::Value *all = llvm::concatenateVectors(
        *this, llvm::map_to_vector<4>(vectors, [&](const VectorParts &each) { return each[i]; }));
    // Few chips can shuffle freely across segments, so each segment is interleaved on its own, and
    // whole segments are then put in order.
    int width = int(vectors[0][i]->getType()->getScalarSizeInBits());
    bool is_free = count == 2 || width == 1 || (chip.has.two_source_permutes && width >= 16);
    int segment = is_free ? lanes : std::min(lanes, 128 / width);
    VectorParts segments(count * lanes / segment);
    for (size_t k = 0; k < count; ++k) {
      auto order = llvm::map_to_vector<32>(llvm::seq(lanes), [&](int lane) {
        size_t place = k * segment + lane % segment;
        return int(place % count * lanes + lane - lane % segment + place / count);
      });
      for (auto [s, piece] : llvm::enumerate(regroup({CreateShuffleVector(all, order)}, segment)))
        segments[s * count + k] = piece;
    }
    result.append(regroup(segments, lanes));
  }
  return result;
}

VectorParts PartBuilder::splat(llvm::Value *scalar, int bits, int lanes) {
  int each = part_lanes(bits, lanes);
  return VectorParts(lanes / each, CreateVectorSplat(each, scalar));
}

llvm::Value *PartBuilder::reversed(llvm::Value *part) {
  return CreateShuffleVector(part, llvm::to_vector(llvm::reverse(llvm::seq(lanes_of(part)))));
}

llvm::Value *PartBuilder::resized(llvm::Value *vector, int lanes) {
  int had = lanes_of(vector);
  if (had == lanes) return vector;
  auto order = llvm::map_to_vector<16>(llvm::seq(lanes), [&](int k) { return std::min(k, had); });
  return CreateShuffleVector(vector, llvm::Constant::getNullValue(vector->getType()), order);
}

llvm::Value *PartBuilder::join(llvm::ArrayRef<llvm::Value *> pieces, llvm::Type *whole) {
  llvm::Type *type = pieces[0]->getType();
  if (type->isVectorTy())
    return CreateBitCast(pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(*this, pieces),
                         whole);
  llvm::Value *all = llvm::PoisonValue::get(llvm::FixedVectorType::get(type, pieces.size()));
  for (auto [i, piece] : llvm::enumerate(pieces)) all = CreateInsertElement(all, piece, i);
  return CreateBitCast(all, whole);
}

VectorParts PartBuilder::split(llvm::Value *whole, llvm::Type *piece) {
  if (auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(piece))
    return regroup({whole}, int(vector->getNumElements()));
  int count = int(whole->getType()->getPrimitiveSizeInBits() / piece->getPrimitiveSizeInBits());
  whole = CreateBitCast(whole, llvm::FixedVectorType::get(piece, count));
  return llvm::map_to_vector<4>(llvm::seq(count),
                                [&](int i) { return CreateExtractElement(whole, i); });
}

llvm::Value *PartBuilder::permute_words(llvm::Value *part, llvm::Value *order) {
  auto *words =
      llvm::FixedVectorType::get(getInt32Ty(), part->getType()->getPrimitiveSizeInBits() / 32);
  auto id = words->getNumElements() == 16 ? llvm::Intrinsic::x86_avx512_permvar_si_512
                                          : llvm::Intrinsic::x86_avx2_permd;
  return CreateBitCast(
      CreateIntrinsic(id, {CreateBitCast(part, words), CreateBitCast(order, words)}),
      part->getType());
}

llvm::Value *PartBuilder::permute_bytes(llvm::Value *part, llvm::Value *order) {
  auto *bytes =
      llvm::FixedVectorType::get(getInt8Ty(), part->getType()->getPrimitiveSizeInBits() / 8);
  auto id = bytes->getNumElements() == 64   ? llvm::Intrinsic::x86_avx512_pshuf_b_512
            : bytes->getNumElements() == 32 ? llvm::Intrinsic::x86_avx2_pshuf_b
                                            : llvm::Intrinsic::x86_ssse3_pshuf_b_128;
  return CreateBitCast(
      CreateIntrinsic(id, {CreateBitCast(part, bytes), CreateBitCast(order, bytes)}),
      part->getType());
}

llvm::Value *PartBuilder::opaque(llvm::Value *value) {
  auto *type = llvm::FunctionType::get(value->getType(), value->getType(), false);
  llvm::CallInst *copy = CreateCall(llvm::InlineAsm::get(type, "", "=r,0", false), value);
  copy->setDoesNotAccessMemory();
  copy->setDoesNotThrow();
  copy->addFnAttr(llvm::Attribute::WillReturn);
  return copy;
}

llvm::Value *PartBuilder::to_mask(llvm::Value *condition, int bits) {
  if (chip.has.mask_registers || lanes_of(condition) == 1) return condition;
  return CreateSExt(condition, condition->getType()->getWithNewBitWidth(bits));
}

llvm::Value *PartBuilder::to_condition(llvm::Value *mask) {
  return mask->getType()->isIntOrIntVectorTy(1) ? mask : CreateIsNeg(mask);
}

int PartBuilder::mask_bits(const VectorParts &mask) const {
  if (chip.has.mask_registers) return std::min(64, chip.vector_bits / lanes_of(mask[0]));
  return int(mask[0]->getType()->getScalarSizeInBits());
}

VectorParts PartBuilder::splat_mask(llvm::Value *condition, int bits, int lanes) {
  if (!chip.has.mask_registers) condition = CreateSExt(condition, getIntNTy(bits));
  return splat(condition, bits, lanes);
}

VectorParts PartBuilder::resize_mask(const VectorParts &mask, int bits) {
  VectorParts parts = regroup(mask, part_lanes(bits, lanes_of(mask)));
  if (chip.has.mask_registers) return parts;
  return map_parts(parts, [&](llvm::Value *part) {
    return CreateSExtOrTrunc(part, part->getType()->getWithNewBitWidth(bits));
  });
}

llvm::Value *PartBuilder::join_lanes(ir::Op op, const VectorParts &mask) {
  llvm::Value *joined = op == ir::Op::And ? CreateAnd(mask) : CreateOr(mask);
  llvm::Value *lanes = CreateBitCast(to_condition(joined), getIntNTy(lanes_of(joined)));
  return op == ir::Op::And ? CreateIsNull(CreateNot(lanes)) : CreateIsNotNull(lanes);
}

llvm::Value *PartBuilder::lane_bits(const VectorParts &mask) {
  int each = lanes_of(mask[0]);
  llvm::Value *joined = nullptr;
  for (auto [index, part] : llvm::enumerate(mask)) {
    llvm::Value *word = CreateBitCast(to_condition(part), getIntNTy(each));
    word = CreateShl(CreateZExt(word, getInt64Ty()), index * each);
    joined = joined ? CreateOr(joined, word) : word;
  }
  return joined;
}

llvm::BasicBlock *PartBuilder::make_block(const char *name) {
  return llvm::BasicBlock::Create(getContext(), name, GetInsertBlock()->getParent());
}

void PartBuilder::continue_in(llvm::BasicBlock *block) {
  block->moveAfter(&block->getParent()->back());
  SetInsertPoint(block);
}

llvm::AllocaInst *PartBuilder::stack_slot(llvm::Type *type, int64_t count) {
  InsertPointGuard here(*this);
  llvm::BasicBlock &entry = GetInsertBlock()->getParent()->getEntryBlock();
  SetInsertPoint(&entry, entry.begin());
  if (count == 1) return CreateAlloca(type);
  llvm::AllocaInst *slot = CreateAlloca(llvm::ArrayType::get(type, count));
  // No register's worth should straddle two cache lines.
  if (count * type->getScalarSizeInBits() >= chip.vector_bits)
    slot->setAlignment(llvm::Align(chip.vector_bits / 8));
  return slot;
}

llvm::Value *PartBuilder::spill(const VectorParts &parts) {
  llvm::Type *type = parts[0]->getType();
  llvm::Value *slot = stack_slot(type, std::ssize(parts));
  for (auto [i, part] : llvm::enumerate(parts))
    CreateStore(part, CreateConstGEP1_64(type, slot, i));
  return slot;
}

VectorParts PartBuilder::choose(llvm::Value *condition, llvm::function_ref<VectorParts()> if_true,
                                llvm::function_ref<VectorParts()> if_false, bool is_likely) {
  llvm::BasicBlock *first = make_block("then"), *second = make_block("else");
  llvm::BasicBlock *join = make_block("join");
  CreateCondBr(condition, first, second,
               is_likely ? llvm::MDBuilder(getContext()).createLikelyBranchWeights() : nullptr);
  auto emit_arm = [&](llvm::BasicBlock *&block, llvm::function_ref<VectorParts()> arm) {
    continue_in(block);
    VectorParts result = arm();
    block = GetInsertBlock();
    CreateBr(join);
    return result;
  };
  VectorParts a = emit_arm(first, if_true), b = emit_arm(second, if_false);
  continue_in(join);
  for (auto [from_first, from_second] : llvm::zip(a, b)) {
    llvm::PHINode *phi = CreatePHI(from_first->getType(), 2);
    phi->addIncoming(from_first, first);
    phi->addIncoming(from_second, second);
    from_first = phi;
  }
  return a;
}

} // namespace heddle::codegen
