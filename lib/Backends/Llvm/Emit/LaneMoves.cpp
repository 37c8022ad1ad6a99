// The accesses in which each lane has its own address: gathers, scatters, scalar moves, and loops
// over the lanes.
#include "Backends/Llvm/Emit/Access.h"

#include "IR/Fold.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

using namespace ir;

namespace {

using LaneVisitor = llvm::function_ref<void(llvm::Value *lane)>;

/// Repeats `step`, which takes an i64 and gives the next, from `first` until it gives `last`.
void repeat_until(PartBuilder &b, llvm::Value *first, llvm::Value *last,
                  llvm::function_ref<llvm::Value *(llvm::Value *)> step) {
  llvm::BasicBlock *before = b.GetInsertBlock();
  llvm::BasicBlock *body = b.make_block("lane"), *done = b.make_block("lanes_done");
  b.CreateCondBr(b.CreateICmpEQ(first, last), done, body);
  b.continue_in(body);
  llvm::PHINode *state = b.CreatePHI(b.getInt64Ty(), 2);
  state->addIncoming(first, before);
  llvm::Value *next = step(state);
  state->addIncoming(next, b.GetInsertBlock());
  b.CreateCondBr(b.CreateICmpEQ(next, last), done, body);
  b.continue_in(done);
}

void visit_all_lanes(PartBuilder &b, int lanes, int at_a_time, LaneVisitor visit) {
  repeat_until(b, b.getInt64(0), b.getInt64(lanes), [&](llvm::Value *first) {
    for (int k = 0; k < at_a_time; ++k) visit(b.CreateAdd(first, b.getInt64(k)));
    return b.CreateAdd(first, b.getInt64(at_a_time));
  });
}

void visit_active_lanes(PartBuilder &b, llvm::Value *lane_bits, LaneVisitor visit) {
  repeat_until(b, lane_bits, b.getInt64(0), [&](llvm::Value *left) {
    visit(b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b.getTrue()));
    return b.CreateAnd(left, b.CreateSub(left, b.getInt64(1)));
  });
}

/// One round of a perfect shuffle, within each segment: the registers, read as one sequence, have
/// their two halves interleaved. Repeating it turns records into fields, or fields into records.
VectorParts riffle(PartBuilder &b, const VectorParts &registers, int segment_lanes) {
  VectorParts result;
  size_t half = registers.size() / 2;
  int lanes = lanes_of(registers[0]);
  for (size_t i = 0; i < half; ++i)
    for (int first : {0, segment_lanes / 2}) {
      llvm::SmallVector<int, 16> order;
      for (int k = 0; k < lanes; ++k)
        order.push_back(k - k % segment_lanes + first + k % segment_lanes / 2 + k % 2 * lanes);
      result.push_back(b.CreateShuffleVector(registers[i], registers[i + half], order));
    }
  return result;
}

/// The lanes of a vector of offsets, as i64s. Those of 32 bits leave it two at a time, unless
/// they can be loaded again.
VectorParts to_scalars(PartBuilder &b, const VectorParts &parts, bool is_signed) {
  VectorParts scalars;
  for (llvm::Value *part : parts) {
    bool is_long = part->getType()->getScalarSizeInBits() == 64;
    if (b.repeatable_loads.contains(part)) {
      for (int k = 0; k < lanes_of(part); ++k)
        scalars.push_back(b.CreateIntCast(b.CreateExtractElement(b.slice(part, k, 1), uint64_t(0)),
                                          b.getInt64Ty(), is_signed));
      continue;
    }
    int words = is_long ? lanes_of(part) : lanes_of(part) / 2;
    part = b.CreateBitCast(part, llvm::FixedVectorType::get(b.getInt64Ty(), words));
    for (int k = 0; k < words; ++k) {
      llvm::Value *word = b.CreateExtractElement(part, k);
      if (is_long) {
        scalars.push_back(word);
        continue;
      }
      // Otherwise LLVM would extract each half on its own.
      word = b.opaque(word);
      scalars.push_back(
          b.CreateIntCast(b.CreateTrunc(word, b.getInt32Ty()), b.getInt64Ty(), is_signed));
      scalars.push_back(is_signed ? b.CreateAShr(word, 32) : b.CreateLShr(word, 32));
    }
  }
  return scalars;
}

} // namespace

VectorParts Access::gather_or_scatter(int64_t field, const VectorParts &values) {
  LaneOffsets offsets = offsets_for(Choice::Gather);
  llvm::Value *origin = from_base(offsets.scalar + field);
  llvm::Align align(bits_ / 8);
  VectorParts loaded;
  for (auto [i, part] : llvm::enumerate(b_.regroup(exprs_.value(offsets.vector), part_lanes_))) {
    llvm::Value *pointers = b_.CreateGEP(element_type_, origin, part);
    llvm::Value *condition = mask_.empty() ? nullptr : b_.to_condition(mask_[i]);
    llvm::CallInst *call = values.empty()
                               ? b_.CreateMaskedGather(part_type_, pointers, align, condition,
                                                       llvm::Constant::getNullValue(part_type_))
                               : b_.CreateMaskedScatter(values[i], pointers, align, condition);
    call->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
    if (values.empty()) loaded.push_back(call);
  }
  return loaded;
}

/// An origin at which all fields may be moved to no effect.
llvm::Value *Access::spare_slot() {
  int64_t low = std::min<int64_t>(access_.fields.front(), 0), high = access_.fields.back();
  return b_.CreateConstGEP1_64(element_type_, b_.stack_slot(element_type_, high - low + 1), -low);
}

VectorParts Access::ScalarAddresses::pointers(PartBuilder &b, llvm::Type *element) const {
  return map_parts(to_scalars(b, offsets, is_signed), [&](llvm::Value *offset) {
    return b.CreateGEP(element, origin, b.CreateMul(offset, scale));
  });
}

Access::ScalarAddresses Access::scalar_addresses() {
  LaneOffsets offsets = offsets_for(Choice::ScalarMoves);
  llvm::Value *origin = from_base(offsets.scalar), *scale = exprs_.scalar(offsets.scale);
  bool zeroes = active_ && offsets.is_zero_inside && !access_.is_store;
  bool is_signed = exprs_.range(offsets.vector).low < 0 && !offsets.is_never_negative;
  if (zeroes) {
    offsets.vector = select(active_, offsets.vector, int_constant(offsets.vector.dtype(), 0));
    origin = b_.CreateSelect(b_.join_lanes(Op::Or, mask_), origin, spare_slot());
  }
  return {origin, scale, exprs_.value(offsets.vector), is_signed, zeroes};
}

/// Loads one part by calling a function, which it emits unless an earlier access has.
llvm::Value *Access::call_gather(ScalarAddresses part) {
  llvm::Function &caller = *b_.GetInsertBlock()->getParent();
  llvm::SmallVector<llvm::Value *> arguments = {part.origin, part.scale};
  arguments.append(part.offsets);
  auto *type = llvm::FunctionType::get(
      part_type_, llvm::map_to_vector(arguments, [](auto *x) { return x->getType(); }), false);
  // The name says all that the code depends on.
  std::string name = part.is_signed ? "heddle_gather signed " : "heddle_gather ";
  bool is_scaled = !llvm::PatternMatch::match(part.scale, llvm::PatternMatch::m_One());
  llvm::raw_string_ostream(name) << (is_scaled ? "scaled " : "") << *type;

  llvm::Function *gather = caller.getParent()->getFunction(name);
  if (!gather) {
    // With internal linkage, fit_frames would take it for a task.
    gather = llvm::Function::Create(type, llvm::Function::PrivateLinkage, name, caller.getParent());
    gather->addFnAttrs({b_.getContext(), caller.getAttributes().getFnAttrs()});
    gather->setMemoryEffects(llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Ref));
    gather->setWillReturn();
    PartBuilder inner(b_.getContext(), b_.chip);
    inner.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "entry", gather));
    part.origin = gather->getArg(0);
    if (is_scaled) part.scale = gather->getArg(1);
    for (auto [i, offsets] : llvm::enumerate(part.offsets)) offsets = gather->getArg(2 + i);
    VectorParts lanes = map_parts(part.pointers(inner, element_type_), [&](llvm::Value *pointer) {
      return inner.CreateLoad(element_type_, pointer);
    });
    inner.CreateRet(inner.join(lanes, part_type_));
  }
  llvm::CallInst *call = b_.CreateCall(gather, arguments);
  call->setMetadata(llvm::LLVMContext::MD_tbaa, array_.alias_tag);
  return call;
}

VectorParts Access::load_by_calls() {
  ScalarAddresses all = scalar_addresses(), part = all;
  all.offsets = b_.regroup(all.offsets, std::min(lanes_of(all.offsets[0]), part_lanes_));
  size_t each = all.offsets.size() / access_.parts();
  VectorParts loaded;
  for (const auto *first = all.offsets.begin(); first != all.offsets.end(); first += each) {
    part.offsets.assign(first, first + each);
    loaded.push_back(call_gather(part));
  }
  return masked(loaded);
}

/// An address for each lane, at which all fields may be moved without a branch. That of an inactive
/// lane is a slot on the stack, or for a load some valid place in the array.
VectorParts Access::lane_pointers() {
  VectorParts pointers;
  if (!address_.pattern.empty()) {
    for (int64_t offset : address_.pattern) pointers.push_back(element_at(offset));
  } else if (address_.terms.empty()) {
    // A few multiples of the stride serve all lanes. LLVM would keep one in a register for each.
    constexpr int multiples = 4;
    llvm::Value *start = origin_;
    for (int k = 0; k < lanes_; ++k) {
      auto after = [&](int steps) {
        return b_.CreateGEP(element_type_, start, exprs_.scalar(address_.stride * steps));
      };
      if (k % multiples == 0) start = b_.opaque(k == 0 ? start : after(multiples));
      pointers.push_back(after(k % multiples));
    }
  } else {
    ScalarAddresses lanes = scalar_addresses();
    pointers = lanes.pointers(b_, element_type_);
    if (lanes.covers_mask) return pointers;
  }
  if (!active_) return pointers;

  // If LLVM saw that the slot is never read, it would branch instead.
  llvm::Value *lane_bits = b_.lane_bits(mask_), *spare = b_.opaque(spare_slot());
  auto *unpredictable = llvm::MDNode::get(b_.getContext(), {});
  for (auto [k, pointer] : llvm::enumerate(pointers)) {
    pointer = b_.CreateSelect(b_.CreateIsNotNull(b_.CreateAnd(lane_bits, uint64_t(1) << k)),
                              pointer, spare);
    if (auto *choice = llvm::dyn_cast<llvm::SelectInst>(pointer))
      choice->setMetadata(llvm::LLVMContext::MD_unpredictable, unpredictable);
  }
  return pointers;
}

/// Each lane moves a chunk of its record with one instruction. In the registers that hold chunks,
/// each segment has those of the lanes that the same segment of a field has.
VectorParts Access::transfer_scalars(const VectorParts &values) {
  if (exprs_.outlines_gathers && values.empty() && access_.fields == std::vector<int64_t>{0} &&
      address_.pattern.empty() && !address_.terms.empty() &&
      (!active_ || offsets_for(Choice::ScalarMoves).is_zero_inside))
    return load_by_calls();
  VectorParts pointers = lane_pointers();
  const std::vector<int64_t> &fields = access_.fields;
  int parts = access_.parts(), segment_lanes = access_.segment_lanes();
  VectorParts loaded(values.empty() ? fields.size() * parts : 0);
  for (int part = 0; part < parts; ++part)
    for (const auto &[first, size] : access_.chunks()) {
      // A chunk moves as one scalar if it can. These are the types whose moves LLVM folds.
      llvm::Type *chunk_type = b_.getIntNTy(size * bits_);
      if (size * bits_ == 64) chunk_type = b_.getDoubleTy();
      if (size * bits_ == 128) chunk_type = llvm::FixedVectorType::get(element_type_, size);
      int per_segment = segment_lanes / size, per_register = part_lanes_ / size;
      auto pointer_to = [&](int chunk_register, int slot) {
        int lane =
            slot / per_segment * segment_lanes + chunk_register * per_segment + slot % per_segment;
        return b_.CreateConstGEP1_64(element_type_, pointers[part * part_lanes_ + lane], first);
      };
      auto place_of = [&](int64_t field) {
        return (std::ranges::lower_bound(fields, field) - fields.begin()) * parts + part;
      };
      auto transposed = [&](VectorParts registers, int from_size) {
        for (int done = 1; size > 1 && done < from_size; done *= 2)
          registers = riffle(b_, registers, segment_lanes);
        return registers;
      };

      VectorParts registers;
      if (values.empty()) {
        for (int r = 0; r < size; ++r) {
          VectorParts chunks;
          for (int slot = 0; slot < per_register; ++slot)
            chunks.push_back(read(chunk_type, pointer_to(r, slot)));
          registers.push_back(b_.join(chunks, part_type_));
        }
        for (auto [k, field] : llvm::enumerate(transposed(registers, segment_lanes)))
          if (std::ranges::binary_search(fields, first + int64_t(k)))
            loaded[place_of(first + int64_t(k))] = field;
        continue;
      }
      for (int k = 0; k < size; ++k) registers.push_back(values[place_of(first + k)]);
      auto chunks = llvm::map_to_vector<4>(transposed(registers, size), [&](llvm::Value *whole) {
        return b_.split(whole, chunk_type);
      });
      // Of lanes that store to one place, the last must win.
      for (int segment = 0; segment < per_register; segment += per_segment)
        for (int r = 0; r < size; ++r)
          for (int slot = segment; slot < segment + per_segment; ++slot)
            write(chunks[r][slot], pointer_to(r, slot));
    }
  return masked(loaded);
}

VectorParts Access::transfer_lane_by_lane(int64_t field, const VectorParts &values) {
  if (values.empty())
    return for_each_lane(field, {},
                         [&](llvm::Value *pointer, auto) { return read(element_type_, pointer); });
  return for_each_lane(field, values, [&](llvm::Value *pointer, auto lane) -> llvm::Value * {
    write(lane[0], pointer);
    return nullptr;
  });
}

/// A loop over the active lanes, with the vectors on the stack. Inactive lanes give 0.
VectorParts Access::for_each_lane(int64_t field, llvm::ArrayRef<VectorParts> operands,
                                  LaneAction action) {
  VectorParts zeros(lanes_ / part_lanes_, llvm::Constant::getNullValue(part_type_));
  if (lanes_ == 1) {
    auto act = [&] {
      llvm::Value *result =
          action(origin_, llvm::map_to_vector<2>(operands, [](auto &x) { return x[0]; }));
      return result ? VectorParts{result} : VectorParts();
    };
    return mask_.empty() ? act() : b_.choose(mask_[0], act, [&] { return zeros; });
  }

  ExprEmitter::Scope only_here(exprs_);
  // An operand that all lanes share stays in a register.
  auto inputs = llvm::map_to_vector<2>(operands, [&](const VectorParts &parts) {
    llvm::Value *shared = llvm::all_equal(parts) ? llvm::getSplatValue(parts[0]) : nullptr;
    return shared ? shared : b_.spill(parts);
  });
  llvm::Value *outputs = b_.spill(zeros), *result = nullptr;
  LaneOffsets offsets = offsets_for(Choice::LaneLoop);
  bool is_linear = address_.terms.empty();
  llvm::Value *origin = from_base((is_linear ? address_.offset : offsets.scalar) + field);
  llvm::Value *scale = exprs_.scalar(is_linear ? address_.stride : offsets.scale);
  llvm::Value *steps = is_linear ? nullptr : b_.spill(exprs_.value(offsets.vector));
  auto visit = [&](llvm::Value *lane) {
    auto lane_of = [&](llvm::Value *slot, llvm::Type *type) -> llvm::Value * {
      if (!slot->getType()->isPointerTy()) return slot;
      return b_.CreateLoad(type, b_.CreateGEP(type, slot, lane));
    };
    DType type = offsets.vector.dtype();
    llvm::Value *step = is_linear ? lane
                                  : b_.CreateIntCast(lane_of(steps, b_.type_of(type)),
                                                     b_.getInt64Ty(), is_signed(type));
    llvm::Value *pointer = b_.CreateGEP(element_type_, origin, b_.CreateMul(step, scale));
    result = action(pointer, llvm::map_to_vector<2>(inputs, [&](llvm::Value *input) {
                      return lane_of(input, element_type_);
                    }));
    if (result) b_.CreateStore(result, b_.CreateGEP(element_type_, outputs, lane));
  };
  if (mask_.empty())
    visit_all_lanes(b_, lanes_, array_.is_private ? std::min(lanes_, 8) : 1, visit);
  else
    visit_active_lanes(b_, b_.lane_bits(mask_), visit);

  VectorParts results;
  for (size_t i = 0; result && i < zeros.size(); ++i)
    results.push_back(b_.CreateLoad(part_type_, b_.CreateConstGEP1_64(part_type_, outputs, i)));
  return results;
}

} // namespace heddle::codegen
