// Checks declarations and statements. VerifyExpr.cpp checks expressions.
#include "IR/Verify.h"

#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Spelling.h"
#include "IR/Threads.h"
#include "IR/VerifyExpr.h"
#include "IR/Walk.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

class Verifier : ExprVerifier {
public:
  void check(const Function &function) {
    check(*function.interface());
    for (const Stmt &stmt : function.body()) check(stmt);
  }

private:
  /// What a Break or a Continue would leave.
  enum class Enclosure { Function, SerialLoop, IndependentLoop, Task, Launch };

  /// What holds for all statements of a block.
  struct Context {
    int block = 0;
    int depth = 0;
    int concurrency = 0; ///< How many independent loops, Tasks and launches stand around it.
    Enclosure enclosure = Enclosure::Function;
    bool in_vectorize = false;
    int launch = 0; ///< The block that is the body of the launch around it, or 0.

    bool allows_vectors() const { return !in_vectorize && launch == 0; }
  };

  struct MemoryFacts {
    enum class Role { Input, Array, Cell };
    Role role;
    int block;
    int concurrency; ///< The only one at which a cell may be written.
    /// Set inside an independent loop that reduces into this cell.
    std::optional<Op> combiner;
    const For *clause = nullptr; ///< The innermost loop that reduces into it.
  };
  using Role = MemoryFacts::Role;

  void check(const Interface &interface) {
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

    move_to(interface.location);
    warp_size_ = interface.warp_size;
    if (!warp_size_) return;
    if (!is_constant(warp_size_)) return bind(warp_size_, i64);
    expect(warp_size_, i64, "the warp size");
    if (auto lanes = int64_t(warp_size_.bits()); !is_warp_size(lanes))
      refuse("the warp size must be ", min_warp_size, " or ", max_warp_size, ", not ", lanes);
  }

  void check(const Parameter &parameter) {
    move_to(parameter.location);
    if (parameter.kind == Parameter::Kind::Scalar)
      return bind(parameter.variable, parameter.variable ? parameter.variable.dtype() : i64);
    bool is_input = parameter.kind == Parameter::Kind::Input;
    declare(parameter.memory, parameter.extents, is_input ? Role::Input : Role::Array, false);
    if (parameter.memory.rank() > max_rank)
      refuse(quote(parameter.memory.name()), " has rank ", parameter.memory.rank(),
             "; the limit is ", max_rank);
    for (const Expr &extent : parameter.extents)
      if (auto value = constant_int(extent); value && (*value < 0 || *value > max_size))
        refuse("an extent must be from 0 to ", max_size, ", not ", *value);
  }

  void check(const Stmt &stmt) {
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
    }
  }

  /// `counters` are the i64 variables that the statement binds for its body.
  void check(const Block &body, Context context, const Exprs &counters = {}) {
    context.block = open_block();
    if (context.enclosure == Enclosure::Launch && context.launch == 0)
      context.launch = context.block;
    if (++context.depth > max_block_depth) fail_nested_too_deep(where());
    std::swap(here_, context);
    for (const Expr &counter : counters) bind(counter, i64);
    for (const Stmt &stmt : body) check(stmt);
    close_block(here_.block);
    here_ = context;
  }

  Context inside(Enclosure enclosure) const {
    Context context = here_;
    context.enclosure = enclosure;
    context.concurrency += enclosure != Enclosure::SerialLoop;
    return context;
  }

  void check(const Let &let) {
    const Memory::Node *partial = use(let.value).partial;
    bind(let.variable, let.value.type(), partial);
  }

  void check(const Load &load) {
    const MemoryFacts &facts = use(load.memory);
    Type type = load.memory.type();
    if (!type.is_vector() && load.variable) type.lanes = load.variable.lanes();
    check_access(load.memory, load.indices, load.mask, type.lanes);
    bind(load.variable, type, facts.combiner ? load.memory.get() : nullptr);
  }

  void check(const Store &store) {
    check_writable(store.memory);
    const Memory::Node *partial = use(store.value).partial;
    if (partial && partial != store.memory.get()) refuse_partial(*partial);
    Type type = store.memory.type();
    if (!type.is_vector()) type.lanes = store.value.lanes();
    if (store.value.type() != type)
      refuse("a value stored to ", quote(store.memory.name()), " must be ", type, ", not ",
             store.value.type());
    check_access(store.memory, store.indices, store.mask, type.lanes);
  }

  void check_access(const Memory &memory, const Exprs &indices, const Expr &mask, int lanes) {
    bool holds_vectors = memory.type().is_vector();
    check_indices(memory, indices, holds_vectors ? 1 : lanes, "an index");
    if (!mask) return;
    if (holds_vectors) refuse(quote(memory.name()), " holds vectors, so it takes no mask");
    expect(mask, {boolean, lanes}, "the mask");
  }

  /// There is one a dimension, and each is a scalar or has `lanes`.
  void check_indices(const Memory &memory, const Exprs &indices, int lanes, const char *what) {
    if (std::ssize(indices) != memory.rank())
      refuse(quote(memory.name()), " has rank ", memory.rank(), ", not ", indices.size());
    for (const Expr &index : indices)
      expect(index, {i64, index && index.lanes() > 1 ? lanes : 1}, what);
  }

  MemoryFacts &check_writable(const Memory &memory) {
    MemoryFacts &facts = use(memory);
    if (facts.role == Role::Input) refuse("cannot store to the input ", quote(memory.name()));
    if (facts.role == Role::Cell && facts.concurrency != here_.concurrency)
      refuse("cannot write ", quote(memory.name()), " here: ",
             facts.block < here_.launch
                 ? "the threads of a launch share it"
                 : "the iterations of a parallel or vectorized loop share it; use a reduction");
    return facts;
  }

  void check(const Allocate &allocate) {
    bool is_local = allocate.scope == Scope::Local;
    declare(allocate.memory, allocate.extents, is_cell(allocate) ? Role::Cell : Role::Array,
            is_local);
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

  void check(const Prefetch &prefetch) {
    use(prefetch.memory);
    int lanes = 1;
    if (!prefetch.memory.type().is_vector())
      for (const Expr &index : prefetch.origin) lanes = std::max(lanes, index ? index.lanes() : 1);
    check_indices(prefetch.memory, prefetch.origin, lanes, "an index");
    check_indices(prefetch.memory, prefetch.shape, 1, "an extent");
  }

  void check(const For &loop) {
    expect(loop.begin, i64, "a loop's bound");
    expect(loop.end, i64, "a loop's bound");
    expect(loop.step, i64, "a loop's step");
    Context body =
        inside(is_independent(loop.kind) ? Enclosure::IndependentLoop : Enclosure::SerialLoop);
    body.in_vectorize |= has(loop.kind, Loop::Vectorize);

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

  MemoryFacts &check(const Reduction &reduction, const For &loop) {
    const auto &[op, cell] = reduction;
    if (std::exchange(use(cell).clause, &loop) == &loop)
      refuse(quote(cell.name()), " is in two reductions of this loop");
    MemoryFacts &facts = check_writable(cell);
    if (facts.role != Role::Cell)
      refuse("cannot reduce into ", quote(cell.name()), ", which is not a local of rank 0");
    check_combiner(op, cell.type());
    if (facts.combiner.value_or(op) != op)
      refuse("an outer loop reduces into ", quote(cell.name()), " with ",
             info(*facts.combiner).name, ", not ", info(op).name);
    if (cell.type().is_vector() && has(loop.kind, Loop::Vectorize)) refuse_vectors();
    return facts;
  }

  void check(const Task &task) {
    if (here_.in_vectorize) refuse("a task cannot stand in a loop that is yet to be vectorized");
    if (here_.launch) refuse("a task cannot stand in a launch");
    expect(task.count, i64, "a task's count");
    expect(task.grain, i64, "a task's grain");
    check(task.body, inside(Enclosure::Task), {task.first, task.last});
  }

  void check(const Launch &launch) {
    check_serial("a launch");
    for (const Expr &extent : launch.extents) expect(extent, i64, "an axis's extent");
    Exprs counters(launch.variables.begin(), launch.variables.end());
    counters.push_back(launch.thread);
    check(launch.body, inside(Enclosure::Launch), counters);
  }

  void check_shared(const Allocate &allocate) {
    std::string name = quote(allocate.memory.name());
    if (here_.launch == 0 || here_.launch != here_.block)
      refuse("the shared memory ", name, " must stand directly in a launch");
    ExprWalker fixed([&](const Expr &e) {
      if (is_variable(e) && e != warp_size_)
        refuse("the extents of the shared ", name, " may use only constants and the warp size");
    });
    for (const Expr &extent : allocate.extents) {
      if (allocate.scope == Scope::Shared) fixed.visit(extent);
      if (use(extent).block >= here_.launch)
        refuse("the extents of the shared_dyn ", name,
               " may use only values from before the launch");
    }
  }

  void check(const Barrier &barrier) {
    if (!here_.launch) refuse("a barrier must stand in a launch");
    if (!barrier.vote && !barrier.variable) return;
    expect(barrier.vote, boolean, "a vote");
    bind(barrier.variable, boolean);
  }

  void check(const Atomic &atomic) {
    const Memory &memory = atomic.memory;
    AtomicOp op = atomic.op;
    bool only_loads = op == AtomicOp::Load;
    if (use(memory).role == Role::Cell || memory.type().is_vector())
      refuse("an atomic cannot work on ", quote(memory.name()),
             ", which is a cell or holds vectors");
    if (!only_loads) check_writable(memory);
    bool is_bitwise = op == AtomicOp::And || op == AtomicOp::Or || op == AtomicOp::Xor;
    TypeSet accepts = is_bitwise            ? TypeSet::Bitwise
                      : op == AtomicOp::Add ? TypeSet::Numbers
                                            : TypeSet::All;
    if (!contains(accepts, memory.type().element))
      refuse("atomic ", word_for(atomic_keywords, op), " does not take ", memory.type());

    const Expr &sample = only_loads ? atomic.variable : atomic.value;
    if (only_loads && !sample) refuse("an atomic load must bind a variable");
    Type type(memory.type().element, sample ? sample.lanes() : 1);
    expect_if(!only_loads, atomic.value, type, "an atomic's value");
    expect_if(op == AtomicOp::CompareExchange, atomic.expected, type, "an expected value");
    check_access(memory, atomic.indices, atomic.mask, type.lanes);
    if (atomic.variable) bind(atomic.variable, type);
  }

  void check(const Warp &warp) {
    if (!here_.launch) refuse("a warp operation must stand in a launch");
    if (!warp_size_) refuse("a function that has a warp operation must declare its warp_size");
    bool is_ballot = warp.op == WarpOp::Ballot;
    DType type = is_ballot || !warp.value ? boolean : warp.value.dtype();
    expect(warp.value, type, "the value of this warp operation");
    expect_if(is_shuffle(warp.op), warp.operand, i64, "a shuffle's operand");
    if (warp.op == WarpOp::Reduce) check_combiner(warp.combiner, type);
    if (warp.mask) expect(warp.mask, boolean, "the mask");
    bind(warp.variable, is_ballot ? u64 : type);
  }

  void check(const Require &require) {
    check_serial("a require");
    expect(require.condition, boolean, "a condition");
    for (const Expr &value : require.values) expect(value, i64, "a value in a message");
    size_t places = 0;
    for (size_t at = 0; (at = require.message.find("{}", at)) != std::string::npos; ++at) ++places;
    if (places != require.values.size())
      refuse("the message takes ", places, " values, not ", require.values.size());
  }

  void check_serial(const char *what) const {
    if (here_.concurrency > 0)
      refuse(what, " cannot stand in a launch, a task, or a parallel or vectorized loop");
  }

  void check_combiner(Op op, Type type) const {
    if (!is_combiner(op)) refuse("cannot reduce with ", info(op).name);
    if (!contains(info(op).accepts, type.element)) refuse(info(op).name, " does not take ", type);
  }

  void check_jump(const char *jump) const {
    if (here_.enclosure == Enclosure::Function) refuse(jump, " is not inside a loop");
    if (here_.enclosure == Enclosure::Task) refuse("cannot ", jump, " out of a task");
    if (here_.enclosure == Enclosure::Launch) refuse("cannot ", jump, " out of a launch");
  }

  void bind(const Expr &variable, Type type, const Memory::Node *partial = nullptr) {
    if (!here_.allows_vectors() && type.is_vector()) refuse_vectors();
    ExprVerifier::declare(variable, type, here_.block, partial);
  }

  void declare(const Memory &memory, const Exprs &extents, Role role, bool is_local) {
    if (!memory) refuse("a memory is missing");
    check_indices(memory, extents, 1, "an extent");
    check_lanes(memory.type());
    if (memory.type().is_vector() && !is_local)
      refuse(quote(memory.name()), " holds vectors, which only a local may");
    if (!memories_.try_emplace(memory.get(), MemoryFacts{role, here_.block, here_.concurrency})
             .second)
      refuse(quote(memory.name()), " is declared twice");
    use(memory);
  }

  MemoryFacts &use(const Memory &memory) {
    if (!memory) refuse("a memory is missing");
    auto found = memories_.find(memory.get());
    if (found == memories_.end()) refuse(quote(memory.name()), " is used but not declared");
    if (!is_open(found->second.block))
      refuse(quote(memory.name()), " is used after the block that declares it");
    if (!here_.allows_vectors() && memory.type().is_vector()) refuse_vectors();
    return found->second;
  }

  Facts use(const Expr &e) {
    Facts facts = ExprVerifier::use(e);
    if (!here_.allows_vectors() && facts.has_vectors) refuse_vectors();
    return facts;
  }

  void expect(const Expr &e, Type type, const char *what) {
    if (const Memory::Node *partial = use(e).partial) refuse_partial(*partial);
    if (e.type() != type) refuse(what, " must be ", type, ", not ", e.type());
  }

  /// For an operand that only some ops have.
  void expect_if(bool is_wanted, const Expr &e, Type type, const char *what) {
    if (is_wanted) return expect(e, type, what);
    if (e) refuse("this operation has no use for ", what);
  }

  [[noreturn]] void refuse_vectors() const {
    refuse(here_.launch ? "a launch" : "a loop that is yet to be vectorized",
           " cannot use vector types");
  }

  Context here_;
  Expr warp_size_;
  std::unordered_map<const Memory::Node *, MemoryFacts> memories_;
};

} // namespace

void verify(const Function &function) { Verifier().check(function); }

void fail_nested_too_deep(const Location &at) {
  fail(at, "blocks are nested more than ", max_block_depth, " deep");
}

} // namespace heddle::ir
