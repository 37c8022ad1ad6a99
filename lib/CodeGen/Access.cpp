#include "CodeGen/Access.h"

#include "CodeGen/Atomics.h"
#include "IR/Fold.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

using namespace ir;

namespace {

/// The same bits, which LLVM cannot see through. It costs no instruction.
llvm::Value *fenced(PieceBuilder &b, llvm::Value *piece) {
  llvm::Type *type = piece->getType();
  auto *floats = llvm::FixedVectorType::get(b.getFloatTy(), type->getPrimitiveSizeInBits() / 32);
  return b.CreateBitCast(b.CreateArithmeticFence(b.CreateBitCast(piece, floats), floats), type);
}

/// LLVM 22 merges a truncation into a masked store, and if it then finds that one lane is active,
/// stores that lane at its old width.
llvm::Value *hide_truncation(PieceBuilder &b, llvm::Value *piece) {
  return b.chip.has_mask_registers() && piece->getType()->isIntOrIntVectorTy() ? fenced(b, piece)
                                                                               : piece;
}

/// LLVM 22 makes a masked move of 8 bytes one of 16. It clears the mask's upper half with a move
/// that it takes for a copy, and drops when it spills. So such a move is widened here.
bool is_eight_bytes(llvm::Type *type) {
  return type->getScalarSizeInBits() == 8 && type->getPrimitiveSizeInBits() == 64;
}

llvm::Value *padded(PieceBuilder &b, llvm::Value *eight_bytes) {
  return llvm::concatenateVectors(
      b, {eight_bytes, llvm::Constant::getNullValue(eight_bytes->getType())});
}

llvm::Value *padded_condition(PieceBuilder &b, llvm::Value *condition) {
  llvm::Value *bytes = b.CreateSExt(condition, condition->getType()->getWithNewBitWidth(8));
  return b.CreateIsNeg(fenced(b, padded(b, bytes)));
}

} // namespace

Access::Access(PieceBuilder &builder, ExprEmitter &exprs, const Array &array, const Exprs &indices,
               int lanes, const Expr &mask)
    : b_(builder), exprs_(exprs), array_(array), address_(address_of(array, indices, exprs)),
      lanes_(lanes), bits_(bits(array.element)), piece_lanes_(b_.piece_lanes(bits_, lanes)),
      element_type_(b_.stored_type_of(array.element)),
      piece_type_(lanes > 1 ? llvm::FixedVectorType::get(element_type_, piece_lanes_)
                            : element_type_),
      // Not `inbounds`: the first lane may be inactive and outside the array.
      origin_(
          b_.CreateGEP(element_type_, exprs.scalar(array.base), exprs.scalar(address_.offset))) {
  if (mask && constant_int(mask) != 1) mask_ = exprs.mask(mask, bits_);
}

Pieces Access::load() { return from_stored(transfer({})); }

void Access::store(const Expr &value) { transfer(to_stored(value)); }

void Access::store_interleaved(const Exprs &fields) {
  Pieces values =
      b_.interleave(llvm::map_to_vector<4>(fields, [&](const Expr &e) { return to_stored(e); }));
  Pieces masks = b_.interleave(llvm::SmallVector<Pieces, 4>(fields.size(), mask_));
  int count = lanes_ / piece_lanes_;
  for (int i = 0; i < std::ssize(fields); ++i) {
    auto slice = [&](const Pieces &all) {
      return all.empty() ? all : Pieces(llvm::ArrayRef(all).slice(i * count, count));
    };
    Access part = *this;
    part.origin_ = element_at(i * lanes_);
    part.address_.stride = index_constant(1);
    part.mask_ = slice(masks);
    part.transfer_adjacent(slice(values), false);
  }
}

Pieces Access::update(AtomicOp op, const Expr &value, const Expr &expected) {
  llvm::SmallVector<Pieces, 2> operands;
  for (const Expr &operand : {value, expected})
    if (operand) operands.push_back(to_stored(operand));
  return from_stored(for_each_lane(operands, [&](llvm::Value *pointer, auto lane) {
    return emit_atomic(b_, op, array_, pointer, value ? lane.front() : nullptr,
                       expected ? lane.back() : nullptr);
  }));
}

void Access::prefetch() {
  auto fetch = [&](llvm::Value *pointer) {
    llvm::Value *read = b_.getInt32(0), *keep = b_.getInt32(3), *data = b_.getInt32(1);
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, b_.getPtrTy(), {pointer, read, keep, data});
  };
  if (lanes_ == 1) return fetch(origin_);
  constexpr int line_bits = 512;
  int step = address_.stride && constant_int(address_.stride) == 1 ? line_bits / bits_ : 1;
  Pieces offsets = exprs_.value(address_.lane_offsets(lanes_));
  for (int lane = 0, each = lanes_of(offsets[0]); lane < lanes_; lane += step)
    fetch(element_at(b_.CreateExtractElement(offsets[lane / each], lane % each)));
}

Pieces Access::transfer_run(int count, const Pieces &values) {
  llvm::Align align(count * bits_ / 8);
  auto *type = llvm::FixedVectorType::get(element_type_, count);
  auto as_one = [&]() -> Pieces {
    if (values.empty()) {
      auto *load = llvm::cast<llvm::LoadInst>(read(type, origin_));
      load->setAlignment(align);
      return llvm::map_to_vector<4>(llvm::seq(count),
                                    [&](int i) { return b_.CreateExtractElement(load, i); });
    }
    llvm::Value *all = llvm::PoisonValue::get(type);
    for (auto [i, value] : llvm::enumerate(values)) all = b_.CreateInsertElement(all, value, i);
    b_.CreateAlignedStore(all, origin_, align)
        ->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
    return {};
  };
  const Expr &stride = array_.strides.back();
  llvm::Value *step = exprs_.scalar(stride);
  auto one_by_one = [&] {
    Pieces loaded;
    for (int i = 0; i < count; ++i) {
      llvm::Value *pointer = element_at(b_.CreateMul(step, b_.getInt64(i)));
      values.empty() ? loaded.push_back(read(element_type_, pointer)) : write(values[i], pointer);
    }
    return loaded;
  };
  // As a sum, so that LLVM can drop the parts that are aligned, and share or settle what is left.
  llvm::Value *address =
      b_.CreateAdd(b_.CreatePtrToInt(exprs_.scalar(array_.base), b_.getInt64Ty()),
                   b_.CreateMul(exprs_.scalar(address_.offset), b_.getInt64(bits_ / 8)));
  llvm::Value *is_aligned = b_.CreateIsNull(b_.CreateAnd(address, align.value() - 1));
  return b_.choose(b_.CreateAnd(is_aligned, exprs_.scalar(eq(stride, 1))), as_one, one_by_one,
                   true);
}

Pieces Access::transfer(const Pieces &values) {
  if (lanes_ == 1) return transfer_lane_by_lane(values);
  if (!address_.stride) return transfer_scattered(values);
  auto scattered = [&] {
    ExprEmitter::Scope only_here(exprs_);
    return transfer_scattered(values);
  };
  std::optional<int64_t> stride = constant_int(address_.stride);
  if (!stride) {
    // A strided argument is most often a dense one.
    llvm::Value *is_dense = exprs_.scalar(eq(address_.stride, 1));
    return b_.choose(is_dense, [&] { return transfer_adjacent(values, false); }, scattered);
  }
  if (stride == 0 && values.empty() && mask_.empty())
    return b_.splat(read(element_type_, origin_), bits_, lanes_);
  if (auto offset = constant_int(address_.offset);
      offset && stride == 1 && values.empty() && array_.count_in_frame > 0 &&
      array_.count_in_frame % piece_lanes_ == 0 && *offset > -lanes_ &&
      *offset < array_.count_in_frame)
    return load_shifted(*offset);
  if (stride == 1 || stride == -1) return transfer_adjacent(values, stride == -1);
  if (values.empty() && mask_.empty() && stride > 1 && stride <= longest_shuffled_stride)
    return load_strided(int(*stride));
  return scattered();
}

Pieces Access::transfer_adjacent(const Pieces &values, bool falling) {
  auto in_order = [&](llvm::Value *piece) { return falling ? b_.reversed(piece) : piece; };
  auto move = [&](bool masked) {
    Pieces loaded;
    for (int i = 0; i < lanes_ / piece_lanes_; ++i) {
      llvm::Value *pointer = element_at(falling ? 1 - (i + 1) * piece_lanes_ : i * piece_lanes_);
      llvm::Value *condition = masked ? b_.to_condition(in_order(mask_[i])) : nullptr;
      if (values.empty())
        loaded.push_back(in_order(read(piece_type_, pointer, condition)));
      else if (masked || !write_halves(in_order(values[i]), pointer))
        write(in_order(values[i]), pointer, condition);
    }
    return loaded;
  };
  // Before AVX-512, on AMD's chips, a masked store takes tens of cycles, and a stream of masked
  // loads has half the bandwidth. A load of one piece is mostly a loop's tail.
  bool is_tail = values.empty() && lanes_ == piece_lanes_;
  bool mask_is_cheap = has_masked_moves() && (is_tail || b_.chip.has_mask_registers());
  if (mask_.empty() || mask_is_cheap) return move(!mask_.empty());
  return b_.choose(
      b_.join_lanes(Op::And, mask_), [&] { return move(false); },
      [&] { return has_masked_moves() ? move(true) : transfer_lane_by_lane(values); });
}

/// A conversion to f16 fills half a register, and a second store is cheaper than joining two. Not
/// to a small array, though: that is soon read again, and a load cannot be forwarded from two
/// stores.
bool Access::write_halves(llvm::Value *piece, llvm::Value *pointer) {
  using namespace llvm::PatternMatch;
  llvm::Value *wide = nullptr;
  if (array_.is_small || piece_lanes_ < 16 || !match(piece, m_BitCast(m_FPTrunc(m_Value(wide)))) ||
      !llvm::cast<llvm::User>(piece)->getOperand(0)->getType()->getScalarType()->isHalfTy())
    return false;
  int half = piece_lanes_ / 2;
  for (int first : {0, half}) {
    llvm::Value *part = b_.CreateShuffleVector(wide, llvm::createSequentialMask(first, half, 0));
    write(b_.CreateFPTrunc(part, llvm::FixedVectorType::get(b_.getHalfTy(), half)),
          b_.CreateConstGEP1_64(element_type_, pointer, first));
  }
  return true;
}

/// A small array was often just stored, and only loads of the same pieces can be forwarded from
/// those stores. So each piece is shuffled out of the two that it overlaps.
Pieces Access::load_shifted(int64_t offset) {
  llvm::Value *zeros = llvm::Constant::getNullValue(piece_type_);
  auto stored_at = [&](int64_t first) {
    if (first < 0 || first >= array_.count_in_frame) return zeros;
    return read(piece_type_,
                b_.CreateConstGEP1_64(element_type_, exprs_.scalar(array_.base), first));
  };
  int shift = int(offset & (piece_lanes_ - 1));
  Pieces loaded;
  for (int i = 0; i < lanes_ / piece_lanes_; ++i) {
    int64_t first = offset - shift + int64_t(i) * piece_lanes_;
    llvm::Value *piece = stored_at(first);
    if (shift != 0)
      piece = b_.CreateShuffleVector(piece, stored_at(first + piece_lanes_),
                                     llvm::createSequentialMask(shift, piece_lanes_, 0));
    loaded.push_back(mask_.empty() ? piece
                                   : b_.CreateSelect(b_.to_condition(mask_[i]), piece, zeros));
  }
  return loaded;
}

/// Reads the gaps too, which lie inside the array, but nothing past the last lane.
Pieces Access::load_strided(int stride) {
  auto start = [&](int part) {
    return std::min(part * piece_lanes_, (stride - 1) * (piece_lanes_ - 1));
  };
  llvm::SmallVector<int, 16> wanted;
  for (int lane = 0; lane < piece_lanes_; ++lane) {
    int part = lane * stride / piece_lanes_;
    wanted.push_back(part * piece_lanes_ + lane * stride - start(part));
  }

  Pieces loaded;
  for (int first = 0; first < lanes_; first += piece_lanes_) {
    Pieces parts;
    for (int part = 0; part < stride; ++part)
      parts.push_back(read(piece_type_, element_at(first * stride + start(part))));
    loaded.push_back(b_.CreateShuffleVector(llvm::concatenateVectors(b_, parts), wanted));
  }
  return loaded;
}

Pieces Access::transfer_scattered(const Pieces &values) {
  bool has_instruction = bits_ >= 32 && b_.chip.isa >= (values.empty() ? Isa::Avx2 : Isa::Avx512);
  // LLVM would expand this to a branch for each lane.
  if (!has_instruction && !mask_.empty()) return transfer_lane_by_lane(values);

  Pieces offsets = b_.regroup(exprs_.value(address_.lane_offsets(lanes_)), piece_lanes_);
  llvm::Align align(bits_ / 8);
  Pieces loaded;
  for (auto [i, offset] : llvm::enumerate(offsets)) {
    llvm::Value *pointers = element_at(offset);
    llvm::Value *condition = mask_.empty() ? nullptr : b_.to_condition(mask_[i]);
    llvm::CallInst *call = values.empty()
                               ? b_.CreateMaskedGather(piece_type_, pointers, align, condition,
                                                       llvm::Constant::getNullValue(piece_type_))
                               : b_.CreateMaskedScatter(values[i], pointers, align, condition);
    call->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
    if (values.empty()) loaded.push_back(call);
  }
  return loaded;
}

Pieces Access::transfer_lane_by_lane(const Pieces &values) {
  if (values.empty())
    return for_each_lane({},
                         [&](llvm::Value *pointer, auto) { return read(element_type_, pointer); });
  return for_each_lane(values, [&](llvm::Value *pointer, auto lane) -> llvm::Value * {
    write(lane[0], pointer);
    return nullptr;
  });
}

/// A loop over the active lanes, with the vectors on the stack. Inactive lanes give 0.
Pieces Access::for_each_lane(llvm::ArrayRef<Pieces> operands, LaneAction action) {
  Pieces zeros(lanes_ / piece_lanes_, llvm::Constant::getNullValue(piece_type_));
  if (lanes_ == 1) {
    auto act = [&] {
      llvm::Value *result =
          action(origin_, llvm::map_to_vector<2>(operands, [](auto &x) { return x[0]; }));
      return result ? Pieces{result} : Pieces();
    };
    return mask_.empty() ? act() : b_.choose(mask_[0], act, [&] { return zeros; });
  }

  ExprEmitter::Scope only_here(exprs_);
  auto spill = [&](const Pieces &pieces) {
    llvm::Type *type = pieces[0]->getType();
    llvm::Value *slot = b_.stack_slot(type, std::ssize(pieces));
    for (auto [i, piece] : llvm::enumerate(pieces))
      b_.CreateStore(piece, b_.CreateConstGEP1_64(type, slot, i));
    return slot;
  };
  auto inputs = llvm::map_to_vector<2>(operands, spill);
  llvm::Value *outputs = spill(zeros);
  Expr irregular = address_.irregular;
  llvm::Value *steps = irregular ? spill(exprs_.value(irregular)) : exprs_.scalar(address_.stride);
  llvm::Value *active =
      mask_.empty() ? b_.getInt64(~uint64_t(0) >> (64 - lanes_)) : b_.lane_bits(mask_);

  llvm::BasicBlock *before = b_.GetInsertBlock();
  llvm::BasicBlock *body = b_.make_block("lane"), *done = b_.make_block("lanes_done");
  b_.CreateCondBr(b_.CreateIsNull(active), done, body);
  b_.continue_in(body);
  llvm::PHINode *left = b_.CreatePHI(b_.getInt64Ty(), 2);
  left->addIncoming(active, before);
  llvm::Value *lane = b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b_.getTrue());
  auto lane_of = [&](llvm::Value *slot, llvm::Type *type) -> llvm::Value * {
    return b_.CreateLoad(type, b_.CreateGEP(type, slot, lane));
  };
  llvm::Value *pointer = element_at(irregular ? lane_of(steps, b_.type_of(irregular.dtype()))
                                              : b_.CreateMul(lane, steps));
  for (llvm::Value *&input : inputs) input = lane_of(input, element_type_);
  llvm::Value *result = action(pointer, inputs);
  if (result) b_.CreateStore(result, b_.CreateGEP(element_type_, outputs, lane));
  llvm::Value *rest = b_.CreateAnd(left, b_.CreateSub(left, b_.getInt64(1)));
  left->addIncoming(rest, b_.GetInsertBlock());
  b_.CreateCondBr(b_.CreateIsNull(rest), done, body);

  b_.continue_in(done);
  Pieces results;
  for (size_t i = 0; result && i < zeros.size(); ++i)
    results.push_back(b_.CreateLoad(piece_type_, b_.CreateConstGEP1_64(piece_type_, outputs, i)));
  return results;
}

Pieces Access::to_stored(const Expr &value) {
  return exprs_.value(array_.element == boolean ? cast(u8, value) : value);
}

Pieces Access::from_stored(const Pieces &pieces) {
  if (array_.element != boolean) return pieces;
  return map_pieces(pieces, [&](llvm::Value *x) { return b_.to_mask(b_.CreateIsNotNull(x), 8); });
}

bool Access::has_masked_moves() const {
  return bits_ * piece_lanes_ >= 32 && b_.chip.isa >= (bits_ >= 32 ? Isa::Avx2 : Isa::Avx512);
}

llvm::Value *Access::element_at(llvm::Value *offset) {
  return b_.CreateGEP(element_type_, origin_, offset);
}

llvm::Value *Access::read(llvm::Type *type, llvm::Value *pointer, llvm::Value *condition) {
  if (condition && is_eight_bytes(type))
    return b_.regroup({read(llvm::FixedVectorType::get(element_type_, 16), pointer,
                            padded_condition(b_, condition))},
                      8)[0];
  llvm::Align align(bits_ / 8);
  llvm::Instruction *load = nullptr;
  if (condition)
    load = b_.CreateMaskedLoad(type, pointer, align, condition, llvm::Constant::getNullValue(type));
  else
    load = b_.CreateAlignedLoad(type, pointer, align);
  load->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
  return load;
}

void Access::write(llvm::Value *value, llvm::Value *pointer, llvm::Value *condition) {
  if (condition && is_eight_bytes(value->getType()))
    return write(padded(b_, value), pointer, padded_condition(b_, condition));
  llvm::Align align(bits_ / 8);
  llvm::Instruction *store = nullptr;
  if (condition)
    store = b_.CreateMaskedStore(hide_truncation(b_, value), pointer, align, condition);
  else
    store = b_.CreateAlignedStore(value, pointer, align);
  store->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
}

} // namespace heddle::codegen
