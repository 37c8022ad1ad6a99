// The code that runs the pieces of a split function.
#include "Backends/Llvm/Emit/SplitFunction.h"

#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace heddle::codegen {

llvm::Value *Pieces::emit_calls(llvm::IRBuilderBase &b, llvm::Value *frame) const {
  for (auto [argument, slot] : argument_slots_)
    b.CreateStore(argument, b.CreateConstGEP1_64(b.getInt8Ty(), frame, slot));
  return b.CreateNot(emit_chain(b, calls_, frame, b.getInt32(0)));
}

/// The calls stand in order, each behind a test, within loops like those that were cut. A jump
/// table would be shorter, but would let a warp's threads drift apart.
llvm::Value *Pieces::emit_chain(llvm::IRBuilderBase &b, llvm::ArrayRef<Call> calls,
                                llvm::Value *frame, llvm::Value *next) {
  using llvm::BasicBlock;
  llvm::Function *function = b.GetInsertBlock()->getParent();
  auto make_block = [&](const char *name) {
    return BasicBlock::Create(b.getContext(), name, function);
  };
  // Continues in `block`, with the value that `next` had at the end of `from`.
  auto merge_in = [&](BasicBlock *block, BasicBlock *from) {
    b.CreateBr(block);
    b.SetInsertPoint(block);
    llvm::PHINode *phi = b.CreatePHI(b.getInt32Ty(), 2);
    phi->addIncoming(next, from);
    next = phi;
    return phi;
  };

  struct OpenLoop {
    const Call *head;
    llvm::PHINode *next;
  };
  std::vector<OpenLoop> loops;
  for (const Call &call : calls) {
    if (call.loop_end != 0)
      loops.push_back({&call, merge_in(make_block("loop"), b.GetInsertBlock())});
    BasicBlock *before = b.GetInsertBlock(), *due = make_block("due"), *after = make_block("after");
    bool is_single = call.first == call.last;
    b.CreateCondBr(is_single ? b.CreateICmpEQ(next, b.getInt32(call.first))
                             : b.CreateICmpULE(b.CreateSub(next, b.getInt32(call.first)),
                                               b.getInt32(call.last - call.first)),
                   due, after);
    b.SetInsertPoint(due);
    llvm::Value *given =
        is_single ? b.CreateCall(call.function, frame) : b.CreateCall(call.function, {frame, next});
    merge_in(after, before)->addIncoming(given, due);

    for (; !loops.empty() && loops.back().head->loop_end <= call.last; loops.pop_back()) {
      auto [head, again] = loops.back();
      BasicBlock *done = make_block("done");
      b.CreateCondBr(b.CreateICmpEQ(next, b.getInt32(head->first)), again->getParent(), done);
      again->addIncoming(next, b.GetInsertBlock());
      b.SetInsertPoint(done);
    }
  }
  return next;
}

/// A piece has one entry, so each join of a deep nest of branches is a piece of its own. LLVM
/// spends up to a few milliseconds on a function however short it is.
void Pieces::merge_short_pieces(const PieceLimits &limits) {
  size_t max_length = limits.piece + limits.piece / 4; // A full piece can still take a short one.
  llvm::DenseSet<size_t> loop_ends;
  for (const Call &call : calls_) loop_ends.insert(call.loop_end);
  // The calls of a cut loop must stay apart from those outside it.
  auto can_follow = [&](const Call &run, const Call &call) {
    return call.loop_end == 0 && !loop_ends.contains(run.last) && !run.is_convergent &&
           !call.is_convergent && run.length + call.length <= max_length &&
           run.stack_bytes + call.stack_bytes <= max_stack_bytes;
  };

  std::vector<Call> runs;
  for (const Call &call : calls_) {
    if (runs.empty() || !can_follow(runs.back(), call)) {
      runs.push_back(call);
      continue;
    }
    Call &run = runs.back();
    run.last = call.last;
    run.length += call.length + 2 * (limits.block + 2); // with its test
    run.stack_bytes += call.stack_bytes;
  }
  for (Call &run : runs) {
    if (run.first == run.last) continue;
    calls_[run.first].loop_end = 0; // The caller closes the loop.
    run.function = merge(llvm::ArrayRef(calls_).slice(run.first, run.last - run.first + 1));
  }
  calls_ = std::move(runs);
}

llvm::Function *Pieces::merge(llvm::ArrayRef<Call> calls) {
  safepoint();
  llvm::Function &first = *calls[0].function;
  llvm::IRBuilder<> b(first.getContext());
  llvm::Function *merged = declare_piece(first, {first.getArg(0)->getType(), b.getInt32Ty()});
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "entry", merged));
  if (llvm::DISubprogram *described = merged->getSubprogram())
    b.SetCurrentDebugLocation(
        llvm::DILocation::get(b.getContext(), described->getLine(), 0, described));
  b.CreateRet(emit_chain(b, calls, merged->getArg(0), merged->getArg(1)));

  for (const Call &call : calls) {
    llvm::InlineFunctionInfo info;
    auto &site = *llvm::cast<llvm::CallBase>(call.function->user_back());
    if (!InlineFunction(site, info, false, nullptr, /*InsertLifetime=*/false).isSuccess())
      internal_error("a piece cannot be inlined");
    call.function->eraseFromParent();
  }
  return merged;
}

} // namespace heddle::codegen
