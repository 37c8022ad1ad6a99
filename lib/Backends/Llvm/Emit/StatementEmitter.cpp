#include "Backends/Llvm/Emit/StatementEmitter.h"

#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Backends/Llvm/Emit/VendorMath.h"
#include "Backends/Llvm/Emit/WideningSums.h"
#include "Backends/Llvm/Gpu.h"
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"

#include <llvm/IR/MDBuilder.h>

namespace heddle::codegen {

using namespace ir;

namespace {

llvm::MDNode *branch_weights(llvm::LLVMContext &context, const Expr &condition) {
  if (condition.is(Op::Likely)) return llvm::MDBuilder(context).createLikelyBranchWeights();
  if (is_unlikely(condition)) return llvm::MDBuilder(context).createUnlikelyBranchWeights();
  return nullptr;
}

} // namespace

/// Lets a loop poll between strips of iterations, which gain no instruction. It stays one loop with
/// one counter: LLVM would address a nest less well, and take longer over it.
///
///   for (i = begin, last = end_of(begin); ; ) {
///     ...
///     if ((i += step) < last) continue
///     if (last == end) break
///     poll; last = end_of(last)
///   }
class StatementEmitter::Strips {
public:
  /// Call it before a loop that is not empty. `length` is a multiple of its step.
  Strips(PartBuilder &b, llvm::Value *begin, llvm::Value *end, llvm::Value *length, bool rises)
      : b_(b), end_(end), length_(length), rises_(rises), before_(b.GetInsertBlock()),
        first_end_(end_of(begin)) {}

  /// Call it among the loop's phis. Gives the end of the current strip.
  llvm::Value *emit_limit() {
    last_ = b_.CreatePHI(end_->getType(), 2);
    last_->addIncoming(first_end_, before_);
    return last_;
  }

  /// Ends an iteration, and goes on in the block that is to jump back.
  void emit_latch(llvm::Value *is_in_strip, llvm::BasicBlock *done,
                  llvm::function_ref<void()> emit_poll) {
    llvm::MDBuilder weights(b_.getContext());
    llvm::BasicBlock *usual = b_.GetInsertBlock(), *latch = b_.make_block("latch");
    llvm::BasicBlock *stripped = b_.make_block("stripped"), *more = b_.make_block("more");
    // These are LLVM's own odds for a loop's exit test.
    b_.CreateCondBr(is_in_strip, latch, stripped, weights.createBranchWeights(31, 1));
    b_.continue_in(stripped);
    b_.CreateCondBr(b_.CreateICmpEQ(last_, end_), done, more, weights.createLikelyBranchWeights());
    b_.continue_in(more);
    emit_poll();
    llvm::Value *next_end = end_of(last_);
    llvm::BasicBlock *polled = b_.GetInsertBlock();
    b_.CreateBr(latch);
    b_.continue_in(latch);
    llvm::PHINode *last = b_.CreatePHI(end_->getType(), 2);
    last->addIncoming(last_, usual);
    last->addIncoming(next_end, polled);
    last_->addIncoming(last, latch);
  }

private:
  /// The distance that is left is unsigned, so nothing overflows.
  llvm::Value *end_of(llvm::Value *start) {
    llvm::Value *left = rises_ ? b_.CreateSub(end_, start) : b_.CreateSub(start, end_);
    llvm::Value *taken = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, left, length_);
    return rises_ ? b_.CreateAdd(start, taken) : b_.CreateSub(start, taken);
  }

  PartBuilder &b_;
  llvm::Value *end_, *length_;
  bool rises_;
  llvm::BasicBlock *before_;
  llvm::Value *first_end_;
  llvm::PHINode *last_ = nullptr;
};

StatementEmitter::StatementEmitter(Unit &unit, llvm::Function *function, const Location &location)
    : b(function->getContext(), unit.chip), exprs(b, unit.ranges, unit.floats, unit.alignments),
      storage(unit, b, exprs), unit_(unit) {
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "entry", function));
  if (unit.debug) unit.debug->describe(*function, location);
  move_to(location);
}

void StatementEmitter::move_to(const Location &location) {
  if (unit_.debug)
    b.SetCurrentDebugLocation(unit_.debug->place(*b.GetInsertBlock()->getParent(), location));
}

void StatementEmitter::emit_block(const Block &block) {
  ExprEmitter::Scope scope(exprs);
  llvm::DebugLoc outer = b.getCurrentDebugLocation();
  LastUses last_uses =
      find_last_uses(block, std::bind_front(&StatementEmitter::for_each_emitted_access, this));
  for (const Stmt &stmt : block) {
    move_to(stmt.location());
    if (unit_.polls.polls_before(stmt)) emit_poll();
    emit(stmt);
    for (; !last_uses.empty() && last_uses.back().first == &stmt; last_uses.pop_back())
      storage.retire(last_uses.back().second);
  }
  b.SetCurrentDebugLocation(outer);
}

void StatementEmitter::for_each_emitted_access(const Stmt &stmt, const AccessAction &action) const {
  for_each_access(Block{stmt}, action);
}

void StatementEmitter::emit(const Stmt &stmt) {
  switch (stmt.kind()) {
  case StmtKind::Let: return exprs.bind(stmt.get<Let>());
  case StmtKind::Load: return storage.load(stmt.get<Load>());
  case StmtKind::Store: return emit_store(stmt.get<Store>());
  case StmtKind::Atomic: return storage.atomic(stmt.get<Atomic>());
  case StmtKind::Allocate: return storage.allocate_in_frame(stmt.get<Allocate>());
  case StmtKind::Prefetch: return; // It is only a hint.
  case StmtKind::If: return emit_if(stmt.get<If>());
  case StmtKind::For: return emit_for(stmt.get<For>());
  case StmtKind::While: return emit_while(stmt.get<While>());
  case StmtKind::Break: return jump_to(loops_.back().done);
  case StmtKind::Continue: return jump_to(loops_.back().next);
  case StmtKind::Scoped: return emit_block(stmt.get<Scoped>().body);
  default: internal_error("the statement at ", stmt.location(), " has not been lowered");
  }
}

void StatementEmitter::emit_store(const Store &store) {
  if (!unit_.accumulators.cells.contains(store.memory)) return storage.store(store);
  const Expr &value = store.value;
  Expr regrouped = make_variable("", value.type());
  if (is_integer(value.dtype())) {
    exprs.bind(regrouped, emit_summands(b, exprs, value));
  } else if (value.is(Op::Max)) {
    int total = unit_.accumulators.is_loaded_from(value[1], store.memory);
    exprs.bind(regrouped, exprs.regrouped_max(value[total], value[1 - total]));
  } else {
    regrouped = value;
  }
  storage.store(Store{store.memory, {}, regrouped});
}

void StatementEmitter::jump_to(llvm::BasicBlock *target) {
  b.CreateBr(target);
  continue_unreached();
}

void StatementEmitter::emit_if(const If &branch) {
  llvm::Value *condition = exprs.scalar(branch.condition);
  llvm::BasicBlock *then_block = b.make_block("then"), *join = b.make_block("join");
  llvm::BasicBlock *else_block = branch.else_body.empty() ? join : b.make_block("else");
  b.CreateCondBr(condition, then_block, else_block,
                 branch_weights(b.getContext(), branch.condition));
  auto emit_arm = [&](llvm::BasicBlock *block, const Block &arm) {
    b.continue_in(block);
    emit_block(arm);
    b.CreateBr(join);
  };
  emit_arm(then_block, branch.then_body);
  if (else_block != join) emit_arm(else_block, branch.else_body);
  b.continue_in(join);
}

/// The test is at the bottom, so what the body always does can be hoisted out of it.
void StatementEmitter::emit_for(const For &loop) {
  // Where the step past the last iteration could wrap, or its sign is unknown, count the
  // iterations.
  DType counter = loop.variable.dtype();
  Range step = exprs.range(loop.step), end = exprs.range(loop.end);
  bool rises = step.low > 0;
  bool compares = (rises && Range{0, end.high - 1 + step.high}.fits(counter)) ||
                  (step.high < 0 && Range{end.low + 1 + step.low, 0}.fits(counter));
  llvm::Value *begin = exprs.scalar(loop.begin), *stride = exprs.scalar(loop.step);
  llvm::Value *limit =
      exprs.scalar(compares ? loop.end : trip_count(loop.begin, loop.end, loop.step));
  bool is_hidden = hides_counter(begin, limit, stride);
  auto goes_on = [&](llvm::Value *index, llvm::Value *left) {
    if (!compares) return b.CreateIsNotNull(left);
    return rises ? b.CreateICmpSLT(index, limit) : b.CreateICmpSGT(index, limit);
  };

  int64_t period = unit_.polls.period(loop);
  bool has_strips =
      period > 1 && compares && Range{step.low * period, step.high * period}.fits(counter);
  llvm::BasicBlock *body = b.make_block("for");
  llvm::BasicBlock *start = has_strips ? b.make_block("strips") : body;
  LoopTargets targets{b.make_block("next"), b.make_block("done")};
  b.CreateCondBr(goes_on(begin, limit), start, targets.done);
  std::optional<Strips> strips;
  if (has_strips) {
    b.continue_in(start);
    llvm::Value *length = b.CreateMul(stride, b.constant(counter, rises ? period : -period));
    strips.emplace(b, begin, limit, length, rises);
    b.CreateBr(body);
  }
  llvm::BasicBlock *before = b.GetInsertBlock();
  b.continue_in(body);
  llvm::PHINode *index = b.CreatePHI(b.type_of(counter), 2);
  llvm::PHINode *left = compares ? nullptr : b.CreatePHI(b.getInt64Ty(), 2);
  if (strips) limit = strips->emit_limit();
  exprs.bind(loop.variable, {index});
  Expr outer = std::exchange(exprs.hidden_counter, is_hidden ? loop.variable : Expr());
  emit_iteration(loop.body, targets);
  exprs.hidden_counter = outer;
  if (period != 0 && !strips) emit_poll();

  auto advance = [&](llvm::PHINode *phi, llvm::Value *by) {
    llvm::Value *next = b.CreateAdd(phi, by, "", false, compares);
    return is_hidden ? b.CreateFreeze(next) : next;
  };
  llvm::Value *next_index = advance(index, stride);
  llvm::Value *next_left = compares ? nullptr : advance(left, b.getInt64(-1));
  if (strips) {
    strips->emit_latch(goes_on(next_index, next_left), targets.done, [&] { emit_poll(); });
    b.CreateBr(body);
  } else {
    b.CreateCondBr(goes_on(next_index, next_left), body, targets.done);
  }
  auto connect = [&](llvm::PHINode *phi, llvm::Value *first, llvm::Value *next) {
    phi->addIncoming(first, before);
    phi->addIncoming(next, b.GetInsertBlock());
  };
  connect(index, begin, next_index);
  if (left) connect(left, limit, next_left);
  b.continue_in(targets.done);
}

void StatementEmitter::emit_while(const While &loop) {
  llvm::BasicBlock *body = b.make_block("loop");
  LoopTargets targets{b.make_block("next"), b.make_block("done")};
  b.CreateBr(body);
  b.continue_in(body);
  emit_iteration(loop.body, targets);
  if (unit_.polls.polls_in(loop)) emit_poll();
  if (b.chip.is_gpu() && may_release(loop)) return join_before_leaving(body, targets.done);
  b.CreateBr(body);
  b.continue_in(targets.done);
}

/// To LLVM, code that always ends in a break is not part of the loop, and a GPU may run it only
/// once all lanes have left. If it releases a lock that they are waiting for, they never do. So the
/// lanes that leave and those that stay meet in one block, which LLVM may neither copy nor see
/// through.
void StatementEmitter::join_before_leaving(llvm::BasicBlock *head, llvm::BasicBlock *leaving) {
  llvm::BasicBlock *staying = b.GetInsertBlock(), *latch = b.make_block("latch");
  b.CreateBr(latch);
  b.continue_in(leaving);
  b.CreateBr(latch);
  b.continue_in(latch);
  llvm::Type *type = b.getFloatTy();
  llvm::Constant *no = llvm::ConstantFP::get(type, 0), *yes = llvm::ConstantFP::get(type, 1);
  llvm::PHINode *stays = b.CreatePHI(type, 2);
  stays->addIncoming(yes, staying);
  stays->addIncoming(no, leaving);
  llvm::Value *hidden = opaque(b, stays, Gpu::of(b.chip).identity_constraint(type));
  llvm::cast<llvm::CallInst>(hidden)->setConvergent();
  llvm::BasicBlock *done = b.make_block("left");
  b.CreateCondBr(b.CreateFCmpOEQ(hidden, yes), head, done);
  b.continue_in(done);
}

void StatementEmitter::emit_iteration(const Block &body, LoopTargets targets) {
  loops_.push_back(targets);
  emit_block(body);
  loops_.pop_back();
  b.CreateBr(targets.next);
  b.continue_in(targets.next);
}

} // namespace heddle::codegen
