// Checks declarations and statements. The other Verify files have threads, kernels, tiles,
// call-outs and expressions.
#include "IR/Verify/Verify.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Threads.h"
#include "IR/Verify/Verifier.h"
#include "Support/Safepoint.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace heddle::ir {

void Verifier::check(const Function &function) {
  check(*function.interface());
  for (const Stmt &stmt : function.body()) check(stmt);
}

void Verifier::check(const Interface &interface) {
  for (const Size &size : interface.sizes) {
    move_to(size.location);
    bind(size.variable, i64);
    if (size.maximum < 0 || size.maximum > max_size)
      refuse("the maximum of a size must be from 0 to ", max_size, ", not ", size.maximum);
  }
  std::unordered_set<Expr> dimensions;
  for (const Parameter &parameter : interface.parameters) {
    check(parameter);
    dimensions.insert(parameter.extents.begin(), parameter.extents.end());
  }
  for (const Size &size : interface.sizes)
    if (!dimensions.contains(size.variable))
      fail(size.location, "the size ", quote(size.variable.name()),
           " is not a whole dimension of any input or output, so a call cannot learn it");
  for (const Table &table : interface.tables) check(table);
  host_functions_ = interface.host_functions.size();

  move_to(interface.location);
  if (interface.on_gpu) bind(interface.on_gpu, boolean);
  warp_size_ = interface.warp_size;
  if (!warp_size_) return;
  if (!is_constant(warp_size_)) return bind(warp_size_, i64);
  expect(warp_size_, i64, "the warp size");
  if (auto lanes = int64_t(warp_size_.bits()); !is_warp_size(lanes))
    refuse("the warp size must be ", min_warp_size, " or ", max_warp_size, ", not ", lanes);
}

void Verifier::check(const Parameter &parameter) {
  move_to(parameter.location);
  if (parameter.kind == Parameter::Kind::Scalar)
    return bind(parameter.variable, parameter.variable ? parameter.variable.dtype() : i64);
  bool is_input = parameter.kind == Parameter::Kind::Input;
  MemoryFacts &facts =
      declare(parameter.memory, parameter.extents, is_input ? Role::Input : Role::Array, false);
  facts.extents = &parameter.extents;
  facts.layout = parameter.layout;
  if (parameter.memory.rank() > max_rank)
    refuse(quote(parameter.memory.name()), " has rank ", parameter.memory.rank(), "; the limit is ",
           max_rank);
  for (const Expr &extent : parameter.extents)
    if (auto value = constant_int(extent); value && (*value < 0 || *value > max_size))
      refuse("an extent must be from 0 to ", max_size, ", not ", *value);
}

void Verifier::check(const Stmt &stmt) {
  safepoint();
  move_to(stmt.location());
  switch (stmt.kind()) {
  case StmtKind::Let: return check(stmt.get<Let>());
  case StmtKind::Load: return check(stmt.get<Load>());
  case StmtKind::Store: return check(stmt.get<Store>());
  case StmtKind::Allocate: return check(stmt.get<Allocate>());
  case StmtKind::Prefetch: return check(stmt.get<Prefetch>());
  case StmtKind::If:
    expect(stmt.get<If>().condition, boolean, "a condition");
    check(stmt.get<If>().then_body, here_);
    return check(stmt.get<If>().else_body, here_);
  case StmtKind::For: return check(stmt.get<For>());
  case StmtKind::While: return check(stmt.get<While>().body, inside(Enclosure::SerialLoop));
  case StmtKind::Break:
    if (here_.enclosure == Enclosure::IndependentLoop)
      refuse("cannot break out of a parallel or vectorized loop");
    return check_jump("break");
  case StmtKind::Continue: return check_jump("continue");
  case StmtKind::Scoped: return check(stmt.get<Scoped>().body, here_);
  case StmtKind::Task: return check(stmt.get<Task>());
  case StmtKind::Launch: return check(stmt.get<Launch>());
  case StmtKind::Barrier: return check(stmt.get<Barrier>());
  case StmtKind::Atomic: return check(stmt.get<Atomic>());
  case StmtKind::Warp: return check(stmt.get<Warp>());
  case StmtKind::Require: return check(stmt.get<Require>());
  case StmtKind::CallOut: return check(stmt.get<CallOut>());
  case StmtKind::WideAccess: return check(stmt.get<WideAccess>());
  case StmtKind::Exit: return check(stmt.get<Exit>());
  case StmtKind::ForEach: return check(stmt.get<ForEach>());
  case StmtKind::Accumulate: return check(stmt.get<Accumulate>());
  }
}

void Verifier::check(const Block &body, Context context, const Exprs &counters) {
  context.block = open_block();
  if (context.enclosure == Enclosure::Launch && context.launch == 0) context.launch = context.block;
  if (++context.depth > max_block_depth) fail_nested_too_deep(where());
  std::swap(here_, context);
  for (const Expr &counter : counters) bind(counter, index_type(counter));
  for (const Stmt &stmt : body) check(stmt);
  close_block(here_.block);
  here_ = context;
}

Verifier::Context Verifier::inside(Enclosure enclosure) const {
  Context context = here_;
  context.enclosure = enclosure;
  context.concurrency += enclosure != Enclosure::SerialLoop;
  return context;
}

void Verifier::check(const Let &let) {
  const MemoryNode *partial = use(let.value).partial;
  bind(let.variable, let.value.type(), partial);
}

void Verifier::check(const Load &load) {
  const MemoryFacts &facts = use(load.memory);
  Type type = load.memory.type();
  if (!type.is_vector() && load.variable) type.lanes = load.variable.lanes();
  check_access(load.memory, load.indices, load.mask, type.lanes);
  bind(load.variable, type, facts.combiner ? load.memory.get() : nullptr);
}

void Verifier::check(const Store &store) {
  check_writable(store.memory);
  const MemoryNode *partial = use(store.value).partial;
  if (partial && partial != store.memory.get()) refuse_partial(*partial);
  Type type = store.memory.type();
  if (!type.is_vector()) type.lanes = store.value.lanes();
  if (store.value.type() != type)
    refuse("a value stored to ", quote(store.memory.name()), " must be ", type, ", not ",
           store.value.type());
  check_access(store.memory, store.indices, store.mask, type.lanes);
}

void Verifier::check_access(const Memory &memory, const Exprs &indices, const Expr &mask,
                            int lanes) {
  bool holds_vectors = memory.type().is_vector();
  check_indices(memory, indices, holds_vectors ? 1 : lanes, "an index",
                indices.empty() ? i64 : index_type(indices[0]));
  if (!mask) return;
  if (holds_vectors) refuse(quote(memory.name()), " holds vectors, so it takes no mask");
  expect(mask, {boolean, lanes}, "the mask");
}

void Verifier::check_indices(const Memory &memory, const Exprs &indices, int lanes,
                             const char *what, DType type) {
  if (std::ssize(indices) != memory.rank())
    refuse(quote(memory.name()), " has rank ", memory.rank(), ", not ", indices.size());
  for (const Expr &index : indices)
    expect(index, {type, index && index.lanes() > 1 ? lanes : 1}, what);
}

Verifier::MemoryFacts &Verifier::check_writable(const Memory &memory) {
  MemoryFacts &facts = use(memory);
  if (facts.role == Role::Input) refuse("cannot store to the input ", quote(memory.name()));
  if (facts.role == Role::Cell && facts.concurrency != here_.concurrency)
    refuse("cannot write ", quote(memory.name()), " here: ",
           facts.block < here_.launch
               ? "the threads of a launch share it"
               : "the iterations of a parallel or vectorized loop share it; use a reduction");
  return facts;
}

void Verifier::check(const Allocate &allocate) {
  bool is_local = allocate.scope == Scope::Local;
  Role role = is_cell(allocate) ? Role::Cell : Role::Array;
  declare(allocate.memory, allocate.extents, role, is_local).extents = &allocate.extents;
  if (is_shared(allocate.scope)) return check_shared(allocate);
  if (!is_local && here_.launch) refuse("a launch cannot allocate global memory");
  if (!is_local) return;
  const Memory &memory = allocate.memory;
  // Clamping keeps the product finite, so that a later 0 still gives 0.
  double size = bytes(memory.type().element) * memory.type().lanes;
  for (const Expr &extent : allocate.extents) {
    if (constant_int(extent).value_or(-1) < 0)
      refuse("the extents of the local ", quote(memory.name()),
             " must be constants, and not negative");
    size = std::min(size * double(extent.bits()), 2.0 * max_widened_local_bytes);
  }
  if (size > double(max_widened_local_bytes))
    refuse("the local ", quote(memory.name()), " takes more than ", max_widened_local_bytes,
           " bytes");
}

void Verifier::check(const Prefetch &prefetch) {
  use(prefetch.memory);
  int lanes = 1;
  if (!prefetch.memory.type().is_vector())
    for (const Expr &index : prefetch.origin) lanes = std::max(lanes, index ? index.lanes() : 1);
  check_indices(prefetch.memory, prefetch.origin, lanes, "an index");
  check_indices(prefetch.memory, prefetch.shape, 1, "an extent");
}

void Verifier::check(const For &loop) {
  DType type = index_type(loop.variable);
  expect(loop.begin, type, "a loop's bound");
  expect(loop.end, type, "a loop's bound");
  expect(loop.step, type, "a loop's step");
  if (type != i64 && !loop.reductions.empty()) refuse("a loop that counts in i32 cannot reduce");
  Context body =
      inside(is_independent(loop.kind) ? Enclosure::IndependentLoop : Enclosure::SerialLoop);
  body.in_vectorize |= has(loop.kind, Loop::Vectorize);
  check_body(loop, body);
}

void Verifier::check_body(const For &loop, const Context &body) {
  std::vector<MemoryFacts> before;
  for (const Reduction &reduction : loop.reductions) {
    MemoryFacts &facts = check(reduction, loop);
    before.push_back(facts);
    facts.concurrency = body.concurrency;
    if (is_independent(loop.kind)) facts.combiner = reduction.op;
  }
  check(loop.body, body, {loop.variable});
  for (size_t i = 0; i < before.size(); ++i) {
    before[i].clause = nullptr;
    memories_.at(loop.reductions[i].cell.get()) = before[i];
  }
}

Verifier::MemoryFacts &Verifier::check(const Reduction &reduction, const For &loop) {
  const auto &[op, cell] = reduction;
  if (std::exchange(use(cell).clause, &loop) == &loop)
    refuse(quote(cell.name()), " is in two reductions of this loop");
  MemoryFacts &facts = check_writable(cell);
  if (facts.role != Role::Cell)
    refuse("cannot reduce into ", quote(cell.name()), ", which is not a local of rank 0");
  check_combiner(op, cell.type());
  if (facts.combiner.value_or(op) != op)
    refuse("an outer loop reduces into ", quote(cell.name()), " with ", info(*facts.combiner).name,
           ", not ", info(op).name);
  if (cell.type().is_vector() && has(loop.kind, Loop::Vectorize)) refuse_vectors();
  return facts;
}

void Verifier::check(const Task &task) {
  if (here_.in_vectorize) refuse("a task cannot stand in a loop that is yet to be vectorized");
  if (here_.launch) refuse("a task cannot stand in a launch");
  expect(task.count, i64, "a task's count");
  expect(task.grain, i64, "a task's grain");
  check(task.body, inside(Enclosure::Task), {task.first, task.last});
}

void Verifier::check_combiner(Op op, Type type) const {
  if (!is_combiner(op)) refuse("cannot reduce with ", info(op).name);
  if (!contains(info(op).accepts, type.element)) refuse(info(op).name, " does not take ", type);
}

void Verifier::check_jump(const char *jump) const {
  if (here_.enclosure == Enclosure::Function) refuse(jump, " is not inside a loop");
  if (here_.enclosure == Enclosure::Task) refuse("cannot ", jump, " out of a task");
  if (here_.enclosure == Enclosure::Launch) refuse("cannot ", jump, " out of a launch");
}

void Verifier::bind(const Expr &variable, Type type, const MemoryNode *partial) {
  if (!here_.allows_vectors() && type.is_vector()) refuse_vectors();
  ExprVerifier::declare(variable, type, here_.block, partial);
}

Verifier::MemoryFacts &Verifier::declare(const Memory &memory, const Exprs &extents, Role role,
                                         bool is_local) {
  if (!memory) refuse("a memory is missing");
  check_indices(memory, extents, 1, "an extent");
  check_lanes(memory.type());
  if (memory.type().is_vector() && !is_local)
    refuse(quote(memory.name()), " holds vectors, which only a local may");
  if (!memories_.try_emplace(memory.get(), MemoryFacts{role, here_.block, here_.concurrency})
           .second)
    refuse(quote(memory.name()), " is declared twice");
  return use(memory);
}

Verifier::MemoryFacts &Verifier::use(const Memory &memory) {
  if (!memory) refuse("a memory is missing");
  auto found = memories_.find(memory.get());
  if (found == memories_.end()) refuse(quote(memory.name()), " is used but not declared");
  if (!is_open(found->second.block))
    refuse(quote(memory.name()), " is used after the block that declares it");
  if (!here_.allows_vectors() && memory.type().is_vector()) refuse_vectors();
  return found->second;
}

Verifier::Facts Verifier::use(const Expr &e) {
  Facts facts = ExprVerifier::use(e);
  if (!here_.allows_vectors() && facts.has_vectors) refuse_vectors();
  return facts;
}

void Verifier::expect(const Expr &e, Type type, const char *what) {
  if (const MemoryNode *partial = use(e).partial) refuse_partial(*partial);
  if (e.type() != type) refuse(what, " must be ", type, ", not ", e.type());
}

void Verifier::refuse_vectors() const {
  refuse(here_.launch ? "a launch" : "a loop that is yet to be vectorized",
         " cannot use vector types");
}

void verify(const Function &function) { Verifier().check(function); }

void fail_nested_too_deep(const Location &at) {
  fail(at, "blocks are nested more than ", max_block_depth, " deep");
}

} // namespace heddle::ir
