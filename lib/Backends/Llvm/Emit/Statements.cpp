#include "Backends/Llvm/Emit/Statements.h"

#include "Analysis/StreamingAccesses.h"
#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Backends/Llvm/Emit/Gpu.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace heddle::codegen {

using namespace ir;

namespace {

llvm::MDNode *branch_weights(llvm::LLVMContext &context, const Expr &condition) {
  if (condition.is(Op::Likely)) return llvm::MDBuilder(context).createLikelyBranchWeights();
  if (is_unlikely(condition)) return llvm::MDBuilder(context).createUnlikelyBranchWeights();
  return nullptr;
}

/// True for the few steps from `end & -n` to `end`, as after a vector loop.
bool is_short_remainder(llvm::Value *begin, llvm::Value *end, llvm::Value *step) {
  using namespace llvm::PatternMatch;
  constexpr int max_steps = 4;
  const llvm::APInt *mask = nullptr, *by = nullptr;
  return match(begin, m_And(m_Specific(end), m_APInt(mask))) && match(step, m_APInt(by)) &&
         (~*mask).udiv(max_steps).ult(*by);
}

} // namespace

llvm::Function *declare_function(Unit &unit, const char *name, llvm::Type *result,
                                 llvm::ArrayRef<llvm::Type *> parameters) {
  auto *function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::ExternalLinkage, name, unit.module);
  function->setDoesNotThrow();
  function->setDSOLocal(true);
  function->addFnAttr("probe-stack", "inline-asm");
  // Else LLVM would halve the pieces on chips that it tunes for shorter vectors.
  function->addFnAttr("prefer-vector-width", std::to_string(unit.chip.vector_bits));
  return function;
}

FunctionEmitter::FunctionEmitter(Unit &unit, llvm::Function *function, const Location &location)
    : b(function->getContext(), unit.chip), exprs(b, unit.ranges, unit.alignments),
      host(b, function->arg_empty() ? nullptr : function->getArg(0)), storage(unit, b, exprs, host),
      unit_(unit) {
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "entry", function));
  if (unit.debug) unit.debug->describe(*function, location);
  move_to(location);
}

void FunctionEmitter::move_to(const Location &location) {
  if (unit_.debug)
    b.SetCurrentDebugLocation(unit_.debug->place(*b.GetInsertBlock()->getParent(), location));
}

void FunctionEmitter::emit_body(const Block &body) {
  emit(body);
  host.emit_return();
}

void FunctionEmitter::emit(const Block &block) {
  ExprEmitter::Scope scope(exprs);
  size_t mark = host.heap_mark();
  auto runs = b.chip.is_gpu() ? find_coalesced_accesses(block) : CoalescedAccesses();
  Interleavings interleaved =
      find_interleavings(block, [&](const Stmt &store) { return storage.lane_stride(store); });
  llvm::DebugLoc outer = b.getCurrentDebugLocation();
  for (const Stmt &stmt : block) {
    move_to(stmt.location());
    if (prefetched_.erase(&stmt) != 0) storage.prefetch_ahead(stmt.get<Load>());
    if (auto record = interleaved.find(&stmt); record != interleaved.end()) {
      if (record->second->site == &stmt) storage.store(*record->second);
    } else if (auto run = runs.find(&stmt);
               run != runs.end() && !storage.array_of(*accessed_memory(stmt))->is_private) {
      if (run->second->site == &stmt) storage.transfer(*run->second);
    } else if (auto stream = streams_.extract(&stmt)) {
      storage.stream(stmt.get<Store>(), stream.mapped());
    } else {
      emit(stmt);
    }
  }
  b.SetCurrentDebugLocation(outer);
  if (loops_.empty()) host.release_since(mark);
}

void FunctionEmitter::emit(const Stmt &stmt) {
  size_t mark = host.heap_mark();
  switch (stmt.kind()) {
  case StmtKind::Let: return exprs.bind(stmt.get<Let>());
  case StmtKind::Load: return storage.load(stmt.get<Load>());
  case StmtKind::Store: return storage.store(stmt.get<Store>());
  case StmtKind::Allocate: return storage.allocate(stmt.get<Allocate>(), stmt.location());
  case StmtKind::Prefetch: return storage.prefetch(stmt.get<Prefetch>());
  case StmtKind::If: return emit_if(stmt.get<If>());
  case StmtKind::Break: return jump_to(loops_.back().done);
  case StmtKind::Continue: return jump_to(loops_.back().next);
  case StmtKind::Scoped: return emit(stmt.get<Scoped>().body);
  case StmtKind::Atomic: return storage.atomic(stmt.get<Atomic>());
  case StmtKind::Require: return emit_require(stmt.get<Require>(), stmt.location());
  case StmtKind::CallOut: return emit_call_out(stmt.get<CallOut>(), stmt.location());
  case StmtKind::Launch: return emit_launch(stmt.get<Launch>(), stmt.location());
  case StmtKind::Barrier: return emit_barrier(stmt.get<Barrier>());
  case StmtKind::Warp:
    return exprs.bind(stmt.get<Warp>().variable, {emit_warp(b, exprs, stmt.get<Warp>(), *warp_)});
  case StmtKind::Task: return emit_task(stmt.get<Task>(), stmt.location());
  case StmtKind::ForEach:
  case StmtKind::Accumulate: internal_error("a tile operation has not been lowered");
  case StmtKind::For: emit_for(stmt.get<For>()); break;
  case StmtKind::While: emit_while(stmt.get<While>()); break;
  }
  if (loops_.empty()) host.release_since(mark);
}

void FunctionEmitter::jump_to(llvm::BasicBlock *target) {
  b.CreateBr(target);
  b.continue_in(b.make_block("unreached"));
}

void FunctionEmitter::emit_barrier(const Barrier &barrier) {
  llvm::Value *vote = barrier.vote ? exprs.scalar(barrier.vote) : nullptr;
  llvm::Value *any = Gpu::of(b.chip).barrier(b, vote);
  if (vote) exprs.bind(barrier.variable, {any});
}

void FunctionEmitter::emit_if(const If &branch) {
  llvm::Value *condition = exprs.scalar(branch.condition);
  llvm::BasicBlock *then_block = b.make_block("then"), *join = b.make_block("join");
  llvm::BasicBlock *else_block = branch.else_body.empty() ? join : b.make_block("else");
  b.CreateCondBr(condition, then_block, else_block,
                 branch_weights(b.getContext(), branch.condition));
  auto emit_arm = [&](llvm::BasicBlock *block, const Block &arm) {
    b.continue_in(block);
    emit(arm);
    b.CreateBr(join);
  };
  emit_arm(then_block, branch.then_body);
  if (else_block != join) emit_arm(else_block, branch.else_body);
  b.continue_in(join);
}

/// The test is at the bottom, so what the body always does can be hoisted out of it.
void FunctionEmitter::emit_for(const For &loop) {
  // Where the step past the last iteration could wrap, or its sign is unknown, count the
  // iterations.
  Range step = exprs.range(loop.step), end = exprs.range(loop.end);
  bool rises = step.low > 0;
  bool compares = (rises && Range{0, end.high - 1 + step.high}.fits(i64)) ||
                  (step.high < 0 && Range{end.low + 1 + step.low, 0}.fits(i64));
  bool is_short = compares && exprs.fits_register(loop.begin) && exprs.fits_register(loop.step) &&
                  exprs.fits_register(loop.end) && exprs.fits_register(loop.end + loop.step);
  llvm::Type *type = b.getIntNTy(is_short ? 32 : 64);
  auto bound = [&](const Expr &e) { return b.CreateTrunc(exprs.scalar(e), type); };
  llvm::Value *begin = bound(loop.begin), *stride = bound(loop.step);
  llvm::Value *limit = bound(compares ? loop.end : trip_count(loop.begin, loop.end, loop.step));
  auto goes_on = [&](llvm::Value *index, llvm::Value *left) {
    if (!compares) return b.CreateIsNotNull(left);
    return rises ? b.CreateICmpSLT(index, limit) : b.CreateICmpSGT(index, limit);
  };

  llvm::Value *streams = open_streams(loop);
  llvm::BasicBlock *before = b.GetInsertBlock(), *body = b.make_block("for");
  LoopTargets targets{b.make_block("next"), b.make_block("done")};
  b.CreateCondBr(goes_on(begin, limit), body, targets.done);
  b.continue_in(body);
  llvm::PHINode *index = b.CreatePHI(type, 2);
  llvm::PHINode *left = compares ? nullptr : b.CreatePHI(b.getInt64Ty(), 2);
  exprs.bind(loop.variable, {b.CreateSExt(index, b.getInt64Ty())});
  emit_iteration(loop.body, targets);

  auto advance = [&](llvm::PHINode *counter, llvm::Value *first, llvm::Value *by) {
    llvm::Value *next = b.CreateAdd(counter, by, "", false, compares);
    // This hides the loop from strength reduction, which takes longer than it could ever save.
    if (!b.chip.is_gpu() && is_short_remainder(begin, limit, stride)) next = b.CreateFreeze(next);
    counter->addIncoming(first, before);
    counter->addIncoming(next, targets.next);
    return next;
  };
  llvm::Value *next_index = advance(index, begin, stride);
  llvm::Value *next_left = compares ? nullptr : advance(left, limit, b.getInt64(-1));
  b.CreateCondBr(goes_on(next_index, next_left), body, targets.done);
  b.continue_in(targets.done);
  if (!streams) return;
  auto fence = [&] {
    b.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {});
    return VectorParts();
  };
  b.choose(b.CreateNot(streams), [] { return VectorParts(); }, fence, true);
}

llvm::Value *FunctionEmitter::open_streams(const For &loop) {
  for (const Stmt *load : loads_to_prefetch(loop, unit_.ranges)) prefetched_.insert(load);
  llvm::Value *any = nullptr;
  for (const Stmt *store : streaming_stores(loop, unit_.ranges))
    if (llvm::Value *is_on = storage.should_stream(store->get<Store>(), loop)) {
      streams_[store] = is_on;
      any = any ? b.CreateOr(any, is_on) : is_on;
    }
  return any;
}

void FunctionEmitter::emit_while(const While &loop) {
  llvm::BasicBlock *body = b.make_block("loop");
  LoopTargets targets{b.make_block("next"), b.make_block("done")};
  b.CreateBr(body);
  b.continue_in(body);
  emit_iteration(loop.body, targets);
  b.CreateBr(body);
  b.continue_in(targets.done);
}

void FunctionEmitter::emit_iteration(const Block &body, LoopTargets targets) {
  loops_.push_back(targets);
  emit(body);
  loops_.pop_back();
  b.CreateBr(targets.next);
  b.continue_in(targets.next);
}

} // namespace heddle::codegen
