// The accesses whose lanes fill whole registers in memory, though perhaps in another order.
#include "Backends/Llvm/Emit/Access.h"

#include "IR/Fold.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

using namespace ir;

void Access::stream(const Expr &value, llvm::Value *condition) {
  VectorParts values = to_stored(value);
  // The freeze hides the address from loop strength reduction, which would take a millisecond.
  llvm::Value *start = b_.CreateFreeze(origin_);
  auto past_cache = [&] {
    int lanes = 8 * streamed_bytes / bits_;
    auto *hint = llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1)));
    for (auto [i, chunk] : llvm::enumerate(b_.regroup(values, lanes))) {
      llvm::StoreInst *store =
          b_.CreateAlignedStore(chunk, b_.CreateConstGEP1_64(element_type_, start, i * lanes),
                                llvm::Align(streamed_bytes));
      store->setMetadata(llvm::LLVMContext::MD_nontemporal, hint);
      store->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
    }
    return VectorParts();
  };
  // One test covers the condition and the alignment: if the condition is false, all bits of the
  // address are tested, and an address is never 0.
  llvm::Value *clear = b_.CreateSelect(condition, b_.getInt64(streamed_bytes - 1), b_.getInt64(-1));
  llvm::Value *address = b_.CreatePtrToInt(start, b_.getInt64Ty());
  b_.choose(
      b_.CreateIsNotNull(b_.CreateAnd(address, clear)),
      [&] { return transfer_adjacent(0, values, false); }, past_cache, true);
}

VectorParts Access::transfer_adjacent(int64_t field, const VectorParts &values, bool masked) {
  bool falling = address_.constant_stride() == -1;
  auto in_order = [&](llvm::Value *part) { return falling ? b_.reversed(part) : part; };
  VectorParts loaded;
  for (int i = 0; i < access_.parts(); ++i) {
    llvm::Value *pointer =
        element_at(field + (falling ? 1 - (i + 1) * part_lanes_ : i * part_lanes_));
    llvm::Value *condition = masked ? b_.to_condition(in_order(mask_[i])) : nullptr;
    // AMD's chips do not fetch ahead of a stream of masked moves, which halves its speed.
    if (masked && b_.chip.has.mask_registers && !array_.is_in_frame && lanes_ > part_lanes_)
      fetch(pointer);
    if (values.empty())
      loaded.push_back(in_order(read(part_type_, pointer, condition)));
    else if (masked || !write_halves(in_order(values[i]), pointer))
      write(in_order(values[i]), pointer, condition);
  }
  return loaded;
}

/// The inactive lanes get back what they held, which no other thread can tell.
VectorParts Access::store_blended(int64_t field, const VectorParts &values) {
  VectorParts blended = transfer_adjacent(field, {}, false);
  for (auto [part, value, mask] : llvm::zip_equal(blended, values, mask_))
    part = b_.CreateSelect(b_.to_condition(mask), value, part);
  return transfer_adjacent(field, blended, false);
}

/// The elements go through the stack, in one piece for each bit of their count. A piece whose bit
/// is clear goes to a scrap slot, so that no branch depends on the count.
VectorParts Access::store_prefix(const VectorParts &values) {
  int fields = int(access_.fields.size()), most = lanes_ * fields;
  auto largest = int(std::bit_floor(unsigned(most)));
  llvm::Value *held = b_.stack_slot(element_type_, 2 * int64_t(largest) + most);
  // If LLVM saw that the slot is never read, it would branch instead.
  llvm::Value *scrap = b_.opaque(b_.stack_slot(element_type_, 2 * int64_t(largest)));
  llvm::Align align(bits_ / 8);
  for (auto [i, part] : llvm::enumerate(fields == 1 ? values : b_.interleave(by_field(values))))
    b_.CreateAlignedStore(part, b_.CreateConstGEP1_64(element_type_, held, i * part_lanes_), align);

  Expr count = cast(i64, access_.active_prefix);
  if (!exprs_.range(access_.active_prefix).within({0, lanes_})) count = max(min(count, lanes_), 0);
  Expr length = count * (fields * bits_ / 8);
  for (int size = largest; size > 0; size /= 2) {
    int64_t piece_bytes = size * bits_ / 8;
    llvm::Value *done = exprs_.scalar(length & (-2 * piece_bytes));
    llvm::Value *piece = b_.CreateAlignedLoad(llvm::FixedVectorType::get(element_type_, size),
                                              b_.CreatePtrAdd(held, done), align);
    llvm::Value *place = b_.CreatePtrAdd(element_at(access_.fields.front()), done);
    write(piece, b_.CreateSelect(exprs_.scalar(ne(length & piece_bytes, 0)), place, scrap));
  }
  return {};
}

/// The lanes of each part fall in one aligned run, in another order. Flipping twice undoes it, so
/// one permutation serves for values and masks, in both directions.
VectorParts Access::transfer_flipped(int64_t field, const VectorParts &values) {
  auto [first, flipped] = address_.flip(definition()).value();
  int words = bits_ * part_lanes_ / 32;
  Expr in_words = cast(i32, flipped & (part_lanes_ - 1)) * (bits_ / 32);
  llvm::Value *order =
      exprs_.value(ramp(int_constant(i32, 0), int_constant(i32, 1), words) ^ in_words)[0];
  auto permuted = [&](llvm::Value *part) { return b_.permute_words(part, order); };

  // If all parts lie in one aligned run too, their places in it do not depend on the first lane.
  int run = exprs_.alignments().low_zeros(first) >= std::countr_zero(unsigned(lanes_))
                ? lanes_
                : part_lanes_;
  VectorParts loaded;
  for (int lane = 0, i = 0; lane < lanes_; lane += part_lanes_, ++i) {
    Expr within = cast(i64, (lane % run) ^ (flipped & (run - part_lanes_)));
    Expr start = cast(i64, (first + (lane - lane % run)) ^ (flipped & -run));
    llvm::Value *pointer = b_.CreateGEP(element_type_, from_base(address_.offset + field + within),
                                        exprs_.scalar(start));
    llvm::Value *condition = nullptr;
    if (!mask_.empty()) {
      llvm::Type *whole = part_type_->getWithNewType(b_.getIntNTy(bits_));
      condition = b_.CreateIsNeg(permuted(b_.CreateSExt(b_.to_condition(mask_[i]), whole)));
    }
    if (values.empty())
      loaded.push_back(permuted(read(part_type_, pointer, condition)));
    else
      write(permuted(values[i]), pointer, condition);
  }
  return loaded;
}

/// A conversion to f16 fills half a register, and a second store is cheaper than joining two. Not
/// to a small array, though: that is soon read again, and a load cannot be forwarded from two
/// stores.
bool Access::write_halves(llvm::Value *part, llvm::Value *pointer) {
  using namespace llvm::PatternMatch;
  llvm::Value *wide = nullptr;
  if (array_.is_small() || part_lanes_ < 16 || !match(part, m_BitCast(m_FPTrunc(m_Value(wide)))) ||
      !llvm::cast<llvm::User>(part)->getOperand(0)->getType()->getScalarType()->isHalfTy())
    return false;
  int half = part_lanes_ / 2;
  for (int first : {0, half}) {
    llvm::Value *some = b_.CreateShuffleVector(wide, llvm::createSequentialMask(first, half, 0));
    write(b_.CreateFPTrunc(some, llvm::FixedVectorType::get(b_.getHalfTy(), half)),
          b_.CreateConstGEP1_64(element_type_, pointer, first));
  }
  return true;
}

} // namespace heddle::codegen
