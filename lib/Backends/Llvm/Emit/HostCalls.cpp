#include "Backends/Llvm/Emit/HostCalls.h"

#include "Backends/Llvm/Emit/AliasTags.h"
#include "Runtime/Abi/HostApi.h"

#include <llvm/IR/MDBuilder.h>

namespace heddle::codegen {

using detail::HostApi;

void HostCalls::parallel_for(llvm::Function *task, llvm::Value *captures, llvm::Value *count,
                             llvm::Value *grain, bool in_slices) {
  auto here = [&] {
    return VectorParts{b_.CreateCall(task, {call_, captures, b_.getInt64(0), count})};
  };
  auto shared = [&] {
    return VectorParts{call_host(in_slices ? offsetof(HostApi, parallel_for_in_slices)
                                           : offsetof(HostApi, parallel_for),
                                 b_.getInt32Ty(), {call_, task, captures, count, grain})};
  };
  llvm::Value *is_short =
      b_.CreateAnd(b_.CreateICmpSGT(count, b_.getInt64(0)), b_.CreateICmpSLE(count, grain));
  fail_if(b_.CreateIsNotNull(b_.choose(is_short, here, shared)[0]));
}

llvm::Value *HostCalls::reserve(int64_t site, int element_bytes,
                                llvm::ArrayRef<llvm::Value *> extents, bool on_device) {
  llvm::Type *block_type = llvm::StructType::get(b_.getPtrTy(), b_.getInt64Ty());
  llvm::AllocaInst *block = b_.stack_slot(block_type);
  {
    // In a loop, the block keeps its memory from one iteration to the next.
    llvm::IRBuilderBase::InsertPointGuard here(b_);
    b_.SetInsertPoint(block->getParent(), std::next(block->getIterator()));
    b_.CreateStore(llvm::Constant::getNullValue(block_type), block);
  }
  held_.push_back(blocks_.size());
  blocks_.push_back({block, on_device});

  llvm::Value *shape = stack_array(extents);
  size_t function = on_device ? offsetof(HostApi, reserve_on_device) : offsetof(HostApi, reserve);
  llvm::Value *data = call_host(function, b_.getPtrTy(),
                                {call_, block, b_.getInt64(site), b_.getInt64(element_bytes),
                                 b_.getInt64(extents.size()), shape});
  fail_if(b_.CreateIsNull(data));
  return data;
}

void HostCalls::launch(int64_t kernel, llvm::ArrayRef<llvm::Value *> extents,
                       llvm::Value *shared_bytes, llvm::ArrayRef<llvm::Value *> parameters) {
  fail_if(b_.CreateIsNotNull(call_host(
      offsetof(HostApi, launch), b_.getInt32Ty(),
      {call_, b_.getInt64(kernel), stack_array(extents), shared_bytes, stack_array(parameters)})));
}

void HostCalls::read_from_device(llvm::Value *to, llvm::Value *from, int64_t bytes) {
  fail_if(b_.CreateIsNotNull(call_host(offsetof(HostApi, read_from_device), b_.getInt32Ty(),
                                       {call_, to, from, b_.getInt64(bytes)})));
}

std::array<llvm::Value *, 3> HostCalls::open_log(bool may_stop) {
  auto *type = llvm::StructType::get(b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty());
  llvm::Value *ticket = b_.stack_slot(type);
  fail_if(b_.CreateIsNotNull(call_host(offsetof(HostApi, open_log), b_.getInt32Ty(),
                                       {call_, ticket, b_.getInt64(may_stop)})));
  std::array<llvm::Value *, 3> fields;
  for (auto [i, field] : llvm::enumerate(type->elements()))
    fields[i] = b_.CreateLoad(field, b_.CreateStructGEP(type, ticket, i));
  return fields;
}

void HostCalls::print(int64_t site, llvm::ArrayRef<llvm::Value *> typed_values) {
  fail_if(
      b_.CreateIsNotNull(call_host(offsetof(HostApi, print), b_.getInt32Ty(),
                                   {call_, b_.getInt64(site), b_.getInt64(typed_values.size() / 2),
                                    stack_array(typed_values)})));
}

llvm::Value *HostCalls::call_application(size_t function, llvm::ArrayRef<llvm::Value *> arguments) {
  llvm::Value *result = b_.stack_slot(b_.getInt64Ty());
  fail_if(b_.CreateIsNotNull(
      call_host(offsetof(HostApi, call_application), b_.getInt32Ty(),
                {call_, b_.getInt64(function), stack_array(arguments), result})));
  return b_.CreateLoad(b_.getInt64Ty(), result);
}

// The load is volatile, not atomic: LLVM takes an atomic load to clobber every array. Its TBAA type
// says that it touches none of them.
void HostCalls::poll() {
  llvm::Value *flag =
      b_.CreateConstGEP1_64(b_.getInt8Ty(), call_, offsetof(detail::HostCall, must_stop));
  llvm::LoadInst *is_set = b_.CreateLoad(b_.getInt8Ty(), flag, true);
  is_set->setMetadata(llvm::LLVMContext::MD_tbaa, alias_tag(b_.getContext(), "stop"));
  fail_if(b_.CreateIsNotNull(is_set));
}

void HostCalls::require(llvm::Value *condition, int64_t site, bool is_bounds_check,
                        llvm::function_ref<VectorParts()> emit_values) {
  llvm::BasicBlock *refused = b_.make_block("refused"), *next = b_.make_block("ok");
  b_.CreateCondBr(condition, next, refused,
                  llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
  b_.continue_in(refused);
  VectorParts values = emit_values();
  // A call is costly to compile, so requirements of one shape share one. LLVM's time grows with the
  // square of a phi's length, though.
  constexpr unsigned max_sharers = 16;
  llvm::BasicBlock *&shared = refusals_[{is_bounds_check, values.size()}];
  if (!shared || shared->hasNPredecessorsOrMore(max_sharers))
    shared = emit_refusal(is_bounds_check, values.size());
  values.insert(values.begin(), b_.getInt64(site));
  for (auto [phi, value] : llvm::zip_equal(shared->phis(), values))
    phi.addIncoming(value, b_.GetInsertBlock());
  b_.CreateBr(shared);
  b_.continue_in(next);
}

/// A block that takes the site and the values in its phis.
llvm::BasicBlock *HostCalls::emit_refusal(bool is_bounds_check, size_t count) {
  llvm::IRBuilderBase::InsertPointGuard here(b_);
  llvm::BasicBlock *block = b_.make_block("refuse");
  b_.SetInsertPoint(block);
  llvm::Value *site = b_.CreatePHI(b_.getInt64Ty(), 1);
  VectorParts values;
  while (values.size() < count) values.push_back(b_.CreatePHI(b_.getInt64Ty(), 1));
  call_host(is_bounds_check ? offsetof(HostApi, refuse_access) : offsetof(HostApi, refuse),
            b_.getVoidTy(), {call_, site, b_.getInt64(count), stack_array(values)});
  b_.CreateBr(failure_block());
  return block;
}

llvm::Value *HostCalls::stack_array(llvm::ArrayRef<llvm::Value *> words) {
  llvm::Value *array = b_.stack_slot(b_.getInt64Ty(), std::ssize(words));
  for (auto [i, word] : llvm::enumerate(words))
    b_.CreateStore(word, b_.CreateConstGEP1_64(b_.getInt64Ty(), array, i));
  return array;
}

void HostCalls::release_since(size_t mark) {
  for (; !held_.empty() && held_.back() >= mark; held_.pop_back()) release(blocks_[held_.back()]);
}

void HostCalls::emit_return() {
  release_since(0);
  b_.CreateRet(b_.getInt32(0));
  if (!failure_) return;
  b_.continue_in(failure_);
  for (Heap heap : blocks_) release(heap);
  b_.CreateRet(b_.getInt32(1));
}

void HostCalls::release(Heap heap) {
  if (heap.on_device)
    call_host(offsetof(HostApi, release_on_device), b_.getVoidTy(), {call_, heap.block});
  else
    call_host(offsetof(HostApi, release), b_.getVoidTy(), heap.block);
}

llvm::Value *HostCalls::call_host(size_t offset, llvm::Type *result,
                                  llvm::ArrayRef<llvm::Value *> arguments) {
  static_assert(offsetof(detail::HostCall, api) == 0);
  llvm::Value *api = b_.CreateLoad(b_.getPtrTy(), call_);
  llvm::Value *function =
      b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getInt8Ty(), api, offset));
  auto types = llvm::map_to_vector<6>(arguments, [](llvm::Value *x) { return x->getType(); });
  return b_.CreateCall(llvm::FunctionType::get(result, types, false), function, arguments);
}

llvm::BasicBlock *HostCalls::failure_block() {
  if (!failure_) failure_ = b_.make_block("failed");
  return failure_;
}

void HostCalls::fail_if(llvm::Value *condition) {
  llvm::BasicBlock *next = b_.make_block("ok");
  b_.CreateCondBr(condition, failure_block(), next,
                  llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights());
  b_.continue_in(next);
}

} // namespace heddle::codegen
