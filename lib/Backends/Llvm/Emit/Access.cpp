#include "Backends/Llvm/Emit/Access.h"

#include "Backends/Llvm/Emit/Atomics.h"
#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

/// Indices of type i32 promise that the whole offset fits an i32.
Address locate(const ArrayView &array, const Exprs &indices, ExprEmitter &exprs) {
  if (indices.empty() || indices[0].dtype() != i32) return address_of(array, indices, exprs);
  Expr offset = int_constant(i32, 0);
  for (auto [index, stride] : llvm::zip_equal(indices, array.strides))
    offset = offset + index * cast(i32, stride);
  return {cast(i64, offset), index_constant(0)};
}

} // namespace

Access::Access(PartBuilder &builder, ExprEmitter &exprs, const ArrayView &array,
               const Exprs &indices, int lanes, const Expr &mask)
    : b_(builder), exprs_(exprs), array_(array), address_(locate(array, indices, exprs)),
      lanes_(lanes), bits_(bits(array.element)), part_lanes_(b_.part_lanes(bits_, lanes)),
      element_type_(b_.stored_type_of(array.element)),
      part_type_(lanes > 1 ? llvm::FixedVectorType::get(element_type_, part_lanes_)
                           : element_type_),
      // Not `inbounds`: the first lane may be inactive and outside the array.
      origin_(
          b_.CreateGEP(element_type_, exprs.scalar(array.base), exprs.scalar(address_.offset))) {
  if (mask && constant_int(mask) != 1) mask_ = exprs.mask(mask, bits_);
}

VectorParts Access::load() { return from_stored(transfer({})); }

void Access::store(const Expr &value) { transfer(to_stored(value)); }

VectorParts Access::update(const Atomic &atomic) {
  llvm::SmallVector<VectorParts, 2> operands;
  for (const Expr &operand : {atomic.value, atomic.expected})
    if (operand) operands.push_back(to_stored(operand));
  VectorParts old = for_each_lane(operands, [&](llvm::Value *pointer, auto lane) {
    llvm::Value *held =
        emit_atomic(b_, atomic.op, array_, pointer, atomic.value ? lane.front() : nullptr,
                    atomic.expected ? lane.back() : nullptr);
    return atomic.variable ? held : nullptr;
  });
  return from_stored(old);
}

void Access::prefetch() {
  if (lanes_ == 1) return fetch(origin_);
  int line_bits = 8 * int(b_.chip.costs.cache_line_bytes);
  if (address_.stride && constant_int(address_.stride) == 1) {
    for (int lane = 0; lane < lanes_; lane += line_bits / bits_) fetch(element_at(lane));
    return;
  }
  for (llvm::Value *offsets : exprs_.value(address_.lane_offsets(lanes_)))
    for (int lane = 0; lane < lanes_of(offsets); ++lane)
      fetch(element_at(b_.CreateExtractElement(offsets, lane)));
}

void Access::fetch(llvm::Value *pointer) {
  llvm::Value *read = b_.getInt32(0), *keep = b_.getInt32(3), *data = b_.getInt32(1);
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, b_.getPtrTy(), {pointer, read, keep, data});
}

VectorParts Access::transfer_run(int count, const VectorParts &values) {
  llvm::Align align(count * bits_ / 8);
  auto *type = llvm::FixedVectorType::get(element_type_, count);
  auto as_one = [&]() -> VectorParts {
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
    VectorParts loaded;
    for (int i = 0; i < count; ++i) {
      llvm::Value *pointer = element_at(b_.CreateMul(step, b_.getInt64(i)));
      values.empty() ? loaded.push_back(read(element_type_, pointer)) : write(values[i], pointer);
    }
    return loaded;
  };
  // The address is written as a sum, so that LLVM can drop the terms that it knows are aligned.
  llvm::Value *address =
      b_.CreateAdd(b_.CreatePtrToInt(exprs_.scalar(array_.base), b_.getInt64Ty()),
                   b_.CreateMul(exprs_.scalar(address_.offset), b_.getInt64(bits_ / 8)));
  llvm::Value *is_aligned = b_.CreateIsNull(b_.CreateAnd(address, align.value() - 1));
  return b_.choose(b_.CreateAnd(is_aligned, exprs_.scalar(eq(stride, 1))), as_one, one_by_one,
                   true);
}

VectorParts Access::transfer(const VectorParts &values) {
  if (lanes_ == 1) return transfer_lane_by_lane(values);
  auto scattered = [&] {
    ExprEmitter::Scope only_here(exprs_);
    return transfer_scattered(values);
  };
  if (address_.flip && b_.chip.can_permute(bits_) && bits_ * part_lanes_ >= 256 &&
      (mask_.empty() || has_masked_moves())) {
    if (exprs_.low_zeros(address_.flip->first) >= std::countr_zero(unsigned(part_lanes_)))
      return transfer_flipped(values);
    llvm::Value *is_aligned = exprs_.scalar(eq(address_.flip->first & (part_lanes_ - 1), 0));
    return b_.choose(is_aligned, [&] { return transfer_flipped(values); }, scattered);
  }
  if (!address_.stride) return transfer_scattered(values);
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
      array_.count_in_frame % part_lanes_ == 0 && *offset > -lanes_ &&
      *offset < array_.count_in_frame)
    return load_shifted(*offset);
  if (stride == 1 || stride == -1) return transfer_adjacent(values, stride == -1);
  if (values.empty() && mask_.empty() && stride > 1 &&
      stride <= b_.chip.costs.longest_shuffled_stride)
    return load_strided(int(*stride));
  return scattered();
}

VectorParts Access::to_stored(const Expr &value) {
  return exprs_.value(array_.element == boolean ? cast(u8, value) : value);
}

VectorParts Access::from_stored(const VectorParts &parts) {
  if (array_.element != boolean) return parts;
  return map_parts(parts, [&](llvm::Value *x) { return b_.to_mask(b_.CreateIsNotNull(x), 8); });
}

bool Access::has_masked_moves() const {
  return bits_ * part_lanes_ >= 32 &&
         (bits_ >= 32 ? b_.chip.has.masked_moves : b_.chip.has.narrow_masked_moves);
}

llvm::Value *Access::element_at(llvm::Value *offset) {
  return b_.CreateGEP(element_type_, origin_, offset);
}

llvm::Value *Access::read(llvm::Type *type, llvm::Value *pointer, llvm::Value *condition) {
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
  llvm::Align align(bits_ / 8);
  llvm::Instruction *store = nullptr;
  if (condition)
    store = b_.CreateMaskedStore(value, pointer, align, condition);
  else
    store = b_.CreateAlignedStore(value, pointer, align);
  store->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
}

} // namespace heddle::codegen
