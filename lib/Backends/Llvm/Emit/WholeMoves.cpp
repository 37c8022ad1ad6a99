// The accesses that move whole registers, with shuffles where the lanes lie in another order.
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
      [&] { return transfer_adjacent(values, false); }, past_cache, true);
}

void Access::store_interleaved(const Exprs &fields) {
  VectorParts values =
      b_.interleave(llvm::map_to_vector<4>(fields, [&](const Expr &e) { return to_stored(e); }));
  VectorParts masks = b_.interleave(llvm::SmallVector<VectorParts, 4>(fields.size(), mask_));
  int count = lanes_ / part_lanes_;
  for (int i = 0; i < std::ssize(fields); ++i) {
    auto slice = [&](const VectorParts &all) {
      return all.empty() ? all : VectorParts(llvm::ArrayRef(all).slice(i * count, count));
    };
    Access run = *this;
    run.origin_ = element_at(i * lanes_);
    run.address_.stride = index_constant(1);
    run.mask_ = slice(masks);
    run.transfer_adjacent(slice(values), false);
  }
}

VectorParts Access::transfer_adjacent(const VectorParts &values, bool falling) {
  auto in_order = [&](llvm::Value *part) { return falling ? b_.reversed(part) : part; };
  auto move = [&](bool masked) {
    VectorParts loaded;
    for (int i = 0; i < lanes_ / part_lanes_; ++i) {
      llvm::Value *pointer = element_at(falling ? 1 - (i + 1) * part_lanes_ : i * part_lanes_);
      llvm::Value *condition = masked ? b_.to_condition(in_order(mask_[i])) : nullptr;
      // AMD's chips do not fetch ahead of a stream of masked moves, which halves its speed.
      if (masked && b_.chip.has.mask_registers && array_.count_in_frame == 0 &&
          lanes_ > part_lanes_)
        fetch(pointer);
      if (values.empty())
        loaded.push_back(in_order(read(part_type_, pointer, condition)));
      else if (masked || !write_halves(in_order(values[i]), pointer))
        write(in_order(values[i]), pointer, condition);
    }
    return loaded;
  };
  // Before AVX-512, on AMD's chips, a masked store takes tens of cycles, and a stream of masked
  // loads has half the bandwidth. A load of one part is mostly a loop's tail.
  bool is_tail = values.empty() && lanes_ == part_lanes_;
  bool mask_is_cheap = has_masked_moves() && (is_tail || b_.chip.has.mask_registers);
  if (mask_.empty() || mask_is_cheap) return move(!mask_.empty());
  return b_.choose(
      b_.join_lanes(Op::And, mask_), [&] { return move(false); },
      [&] { return has_masked_moves() ? move(true) : transfer_lane_by_lane(values); });
}

/// The lanes of each part fall in one aligned run, in another order. Flipping twice undoes it, so
/// one permutation serves for values and masks, in both directions.
VectorParts Access::transfer_flipped(const VectorParts &values) {
  ExprEmitter::Scope only_here(exprs_);
  const auto &[first, flipped] = *address_.flip;
  int words = bits_ * part_lanes_ / 32;
  Expr in_words = cast(i32, flipped & (part_lanes_ - 1)) * (bits_ / 32);
  llvm::Value *order =
      exprs_.value(ramp(int_constant(i32, 0), int_constant(i32, 1), words) ^ in_words)[0];
  auto permuted = [&](llvm::Value *part) {
    auto id =
        words == 16 ? llvm::Intrinsic::x86_avx512_permvar_si_512 : llvm::Intrinsic::x86_avx2_permd;
    return b_.CreateBitCast(
        b_.CreateIntrinsic(id, {b_.CreateBitCast(part, order->getType()), order}), part->getType());
  };

  VectorParts loaded;
  for (int i = 0; i < lanes_ / part_lanes_; ++i) {
    Expr start =
        address_.flip_base + cast(i64, (first + i * part_lanes_) ^ (flipped & -part_lanes_));
    llvm::Value *pointer =
        b_.CreateGEP(element_type_, exprs_.scalar(array_.base), exprs_.scalar(start));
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
  if (array_.is_small || part_lanes_ < 16 || !match(part, m_BitCast(m_FPTrunc(m_Value(wide)))) ||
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

/// A small array was often just stored, and only loads of the same parts can be forwarded from
/// those stores. So each part is shuffled out of the two that it overlaps.
VectorParts Access::load_shifted(int64_t offset) {
  llvm::Value *zeros = llvm::Constant::getNullValue(part_type_);
  auto stored_at = [&](int64_t first) {
    if (first < 0 || first >= array_.count_in_frame) return zeros;
    return read(part_type_,
                b_.CreateConstGEP1_64(element_type_, exprs_.scalar(array_.base), first));
  };
  int shift = int(offset & (part_lanes_ - 1));
  VectorParts loaded;
  for (int i = 0; i < lanes_ / part_lanes_; ++i) {
    int64_t first = offset - shift + int64_t(i) * part_lanes_;
    llvm::Value *part = stored_at(first);
    if (shift != 0)
      part = b_.CreateShuffleVector(part, stored_at(first + part_lanes_),
                                    llvm::createSequentialMask(shift, part_lanes_, 0));
    loaded.push_back(mask_.empty() ? part
                                   : b_.CreateSelect(b_.to_condition(mask_[i]), part, zeros));
  }
  return loaded;
}

/// Reads the gaps too, which lie inside the array, but nothing past the last lane.
VectorParts Access::load_strided(int stride) {
  auto start = [&](int k) { return std::min(k * part_lanes_, (stride - 1) * (part_lanes_ - 1)); };
  llvm::SmallVector<int, 16> wanted;
  for (int lane = 0; lane < part_lanes_; ++lane) {
    int k = lane * stride / part_lanes_;
    wanted.push_back(k * part_lanes_ + lane * stride - start(k));
  }

  VectorParts loaded;
  for (int first = 0; first < lanes_; first += part_lanes_) {
    VectorParts loads;
    for (int k = 0; k < stride; ++k)
      loads.push_back(read(part_type_, element_at(first * stride + start(k))));
    loaded.push_back(b_.CreateShuffleVector(llvm::concatenateVectors(b_, loads), wanted));
  }
  return loaded;
}

} // namespace heddle::codegen
