// The accesses in which each lane has its own address: gathers, scatters and loops over the lanes.
#include "Backends/Llvm/Emit/Access.h"

#include <llvm/Analysis/VectorUtils.h>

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

} // namespace

VectorParts Access::transfer_scattered(const VectorParts &values) {
  bool has_instruction =
      bits_ >= 32 && (values.empty() ? b_.chip.has.gathers : b_.chip.has.scatters);
  // LLVM would expand this to a branch for each lane.
  if (!has_instruction && !mask_.empty()) return transfer_lane_by_lane(values);

  VectorParts offsets = b_.regroup(exprs_.value(address_.lane_offsets(lanes_)), part_lanes_);
  llvm::Align align(bits_ / 8);
  VectorParts loaded;
  for (auto [i, offset] : llvm::enumerate(offsets)) {
    llvm::Value *pointers = element_at(offset);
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

VectorParts Access::transfer_lane_by_lane(const VectorParts &values) {
  if (values.empty())
    return for_each_lane({},
                         [&](llvm::Value *pointer, auto) { return read(element_type_, pointer); });
  return for_each_lane(values, [&](llvm::Value *pointer, auto lane) -> llvm::Value * {
    write(lane[0], pointer);
    return nullptr;
  });
}

/// A loop over the active lanes, with the vectors on the stack. Inactive lanes give 0.
VectorParts Access::for_each_lane(llvm::ArrayRef<VectorParts> operands, LaneAction action) {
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
  Expr irregular = address_.irregular;
  llvm::Value *steps =
      irregular ? b_.spill(exprs_.value(irregular)) : exprs_.scalar(address_.stride);
  auto visit = [&](llvm::Value *lane) {
    auto lane_of = [&](llvm::Value *slot, llvm::Type *type) -> llvm::Value * {
      if (!slot->getType()->isPointerTy()) return slot;
      return b_.CreateLoad(type, b_.CreateGEP(type, slot, lane));
    };
    llvm::Value *pointer = element_at(irregular ? lane_of(steps, b_.type_of(irregular.dtype()))
                                                : b_.CreateMul(lane, steps));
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
