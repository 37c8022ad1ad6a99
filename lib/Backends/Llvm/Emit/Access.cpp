#include "Backends/Llvm/Emit/Access.h"

#include "Analysis/Accesses/AccessPlan.h"
#include "Analysis/Linear.h"
#include "Backends/Llvm/Emit/Atomics.h"
#include "IR/Fold.h"
#include "Support/Fail.h"

namespace heddle::codegen {

using namespace ir;

namespace {

/// Indices of type i32 promise that the whole offset fits an i32.
LaneAddress locate(const ArrayView &array, const Exprs &indices, int lanes,
                   const Definition &definition) {
  if (!indices.empty() && indices[0].dtype() == i32) {
    Expr offset = int_constant(i32, 0);
    for (auto [index, stride] : llvm::zip_equal(indices, array.strides))
      offset = offset + index * cast(i32, stride);
    return {lanes, cast(i64, offset), index_constant(0)};
  }
  LaneAddress address = LaneAddress::of(array, indices, lanes, definition);
  if (array.kept_below) address.offset = max(min(address.offset, *array.kept_below - 1), 0);
  return address;
}

} // namespace

Access::Access(PartBuilder &builder, ExprEmitter &exprs, const ArrayView &array,
               const Exprs &indices, int lanes, const Expr &mask)
    : b_(builder), exprs_(exprs), array_(array),
      access_{builder.chip,
              array,
              locate(array, indices, lanes, definition()),
              {0},
              mask && constant_int(mask) != 1,
              false,
              prefix_of(mask, definition()),
              exprs.runs_seldom},
      lanes_(lanes), bits_(bits(array.element)), part_lanes_(access_.part_lanes()),
      element_type_(b_.stored_type_of(array.element)),
      part_type_(lanes > 1 ? llvm::FixedVectorType::get(element_type_, part_lanes_)
                           : element_type_),
      origin_(from_base(address_.offset)) {
  if (!access_.is_masked) return;
  active_ = mask;
  mask_ = exprs.mask(mask, bits_);
}

llvm::SmallVector<VectorParts, 1> Access::load_fields(std::vector<int64_t> fields) {
  access_.fields = std::move(fields);
  return by_field(from_stored(transfer({})));
}

llvm::SmallVector<VectorParts, 1> Access::by_field(const VectorParts &all) const {
  llvm::SmallVector<VectorParts, 1> values;
  size_t each = all.size() / access_.fields.size();
  for (const auto *first = all.begin(); first != all.end(); first += each)
    values.emplace_back(first, first + each);
  return values;
}

void Access::store_fields(std::vector<int64_t> fields, const Exprs &values) {
  access_.fields = std::move(fields);
  access_.is_store = true;
  VectorParts all;
  for (const Expr &value : values) all.append(to_stored(value));
  transfer(all);
}

VectorParts Access::update(const Atomic &atomic) {
  llvm::SmallVector<VectorParts, 2> operands;
  for (const Expr &operand : {atomic.value, atomic.expected})
    if (operand) operands.push_back(to_stored(operand));
  VectorParts old = for_each_lane(0, operands, [&](llvm::Value *pointer, auto lane) {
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
  if (address_.constant_stride() == 1) {
    for (int lane = 0; lane < lanes_; lane += line_bits / bits_) fetch(element_at(lane));
    return;
  }
  for (llvm::Value *offsets : exprs_.value(address_.relative(i64)))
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
  if (lanes_ == 1) return transfer_lane_by_lane(0, values);
  AccessPlan plan = plan_access(access_, exprs_.ranges(), exprs_.alignments(), definition());
  is_shuffled_ = plan.ways == std::vector{Choice::Shuffles} && !active_;
  return transfer_by(plan.ways, values);
}

VectorParts Access::transfer_by(llvm::ArrayRef<Choice> ways, const VectorParts &values) {
  Choice way = ways.front();
  if (ways.size() == 1) return transfer_unguarded(way, values);
  std::optional<Windows> windows;
  if (way == Choice::Window) windows = find_windows();
  auto first = [&] {
    ExprEmitter::Scope only_here(exprs_);
    return windows ? load_from_windows(*windows) : transfer_unguarded(way, values);
  };
  auto others = [&] {
    ExprEmitter::Scope only_here(exprs_);
    return transfer_by(ways.drop_front(), values);
  };
  return b_.choose(windows ? windows->is_valid : guard_of(way), first, others,
                   ways[1] == Choice::LaneLoop);
}

llvm::Value *Access::guard_of(Choice way) {
  auto holds = [&](int64_t low, int64_t high) {
    return exprs_.scalar(array_.holds(address_.offset + low, high - low + 1));
  };
  auto all_active = [&] { return mask_.empty() ? b_.getTrue() : b_.join_lanes(Op::And, mask_); };
  auto is_adjacent = [&] {
    return is_constant(address_.stride) ? b_.getTrue() : exprs_.scalar(eq(address_.stride, 1));
  };
  switch (way) {
  case Choice::WholeMoves: {
    llvm::Value *is_full = all_active();
    return b_.CreateAnd(is_full, is_adjacent());
  }
  case Choice::MaskedMoves: return is_adjacent();
  case Choice::BlendedStores:
    return holds(access_.fields.front(), access_.fields.back() + lanes_ - 1);
  case Choice::Shuffles: {
    if (access_.is_store || !array_.is_dense()) return all_active();
    Cover cover = access_.cover();
    return holds(cover.low, cover.high);
  }
  case Choice::Flip:
    return exprs_.scalar(eq(address_.flip(definition()).value().first & (part_lanes_ - 1), 0));
  case Choice::Table: return exprs_.scalar(access_.table(exprs_.ranges()).value().guard);
  default: return exprs_.scalar(offsets_for(way).guard);
  }
}

VectorParts Access::transfer_unguarded(Choice way, const VectorParts &values) {
  auto by_fields = [&](auto move) { return for_each_field(values, std::bind_front(move, this)); };
  switch (way) {
  case Choice::WholeMoves:
  case Choice::MaskedMoves: {
    bool masked = way == Choice::MaskedMoves;
    if (address_.constant_stride() > 1) return store_interleaved(values, masked);
    return for_each_field(values, [&](int64_t field, const VectorParts &own) {
      return transfer_adjacent(field, own, masked);
    });
  }
  case Choice::BlendedStores: return by_fields(&Access::store_blended);
  case Choice::PrefixStores: return store_prefix(values);
  case Choice::Shuffles: return values.empty() ? load_shuffled() : store_interleaved(values, false);
  case Choice::Flip: return by_fields(&Access::transfer_flipped);
  case Choice::Table: return load_from_table();
  case Choice::Gather: return by_fields(&Access::gather_or_scatter);
  case Choice::ScalarMoves: return transfer_scalars(values);
  case Choice::LaneLoop: return by_fields(&Access::transfer_lane_by_lane);
  default: internal_error("an access cannot be made by ", detail::choice_names[int(way)]);
  }
}

VectorParts Access::for_each_field(const VectorParts &values, FieldMove move) {
  VectorParts loaded;
  size_t each = values.size() / access_.fields.size();
  for (auto [i, field] : llvm::enumerate(access_.fields))
    loaded.append(move(field, VectorParts(llvm::ArrayRef(values).slice(i * each, each))));
  return loaded;
}

VectorParts Access::to_stored(const Expr &value) {
  return exprs_.value(array_.element == boolean ? cast(u8, value) : value);
}

VectorParts Access::from_stored(const VectorParts &parts) {
  if (array_.element != boolean) return parts;
  return map_parts(parts, [&](llvm::Value *x) { return b_.to_mask(b_.CreateIsNotNull(x), 8); });
}

VectorParts Access::masked(VectorParts parts) {
  if (mask_.empty()) return parts;
  for (auto [i, part] : llvm::enumerate(parts))
    part = b_.CreateSelect(b_.to_condition(mask_[i % mask_.size()]), part,
                           llvm::Constant::getNullValue(part_type_));
  return parts;
}

Definition Access::definition() const {
  return [&exprs = exprs_](const Expr &e) { return exprs.definition(e); };
}

/// Not `inbounds`: the first lane may be inactive and outside the array.
llvm::Value *Access::from_base(const Expr &offset) {
  llvm::Value *base = exprs_.scalar(array_.base);
  if (!exprs_.hidden_counter) return b_.CreateGEP(element_type_, base, exprs_.scalar(offset));
  // The counter is added last, so that the rest can be hoisted.
  Linear rest = Linear::of(offset);
  auto own = std::ranges::find(rest.terms, exprs_.hidden_counter, &Linear::Term::atom);
  if (own == rest.terms.end()) return b_.CreateGEP(element_type_, base, exprs_.scalar(offset));
  Expr steps = own->atom * own->coefficient;
  rest.terms.erase(own);
  base = b_.CreateGEP(element_type_, base, exprs_.scalar(rest.build()));
  return b_.CreateGEP(element_type_, base, exprs_.scalar(steps));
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
  if (!condition && type->isVectorTy() && array_.is_stable()) b_.repeatable_loads.insert(load);
  return load;
}

llvm::Value *Access::read_run(int count, llvm::Value *pointer) {
  return read(llvm::FixedVectorType::get(element_type_, count), pointer);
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
