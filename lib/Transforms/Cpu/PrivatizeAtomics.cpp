// privatize-atomics: gives a task its own copy of a small array that it only combines terms into,
// so that its atomics take no lock and fight over no cache line.
//
// It works on the tasks that `outline` makes, and leaves Vectorize loops. The task also keeps its
// old body, which runs if the array is large compared with the task's work.
//
//   task first, last               task first, last
//     for i in first..last           allocate own[256], and fill it with 0
//       atomic add H[X[i]], 1   =>   for i in first..last
//                                      atomic add own[X[i]], 1
//                                    for k in 0..256
//                                      if own[k] != 0: atomic add H[k], own[k]
#include "Analysis/Linear.h"
#include "IR/BoundsChecks.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Writer.h"

namespace heddle::ir {
namespace {

/// Filling and scanning this many elements takes no longer than one atomic.
constexpr int64_t tiny_size = 16;
/// Filling and scanning this many elements takes a twentieth of a grain's time.
constexpr int64_t elements_per_grain = 4096;
/// A copy for more grains than this would not fit in the cache.
constexpr int64_t max_grains = 64;
/// Each copy adds two loops to the task's code.
constexpr size_t max_copies = 8;

bool is_task(const Stmt &stmt) { return stmt.as<Task>(); }

struct Tally {
  Memory memory;
  AtomicOp op;

  Expr identity() const {
    DType type = memory.type().element;
    return make_constant(type, identity_of(combiner_of(op), type));
  }
};

/// Tells whether a failure could lose updates of an array. A task that fails never merges its copy.
/// That is allowed for the updates of other iterations, which may run any part of their work, but
/// not for those that the failing iteration has already made. A failed bounds check may lose any.
class LostUpdates {
public:
  static bool are_possible(const Task &task, const Memory &array) {
    LostUpdates search(task, array);
    return search.fails_after_update(task.body);
  }

private:
  LostUpdates(const Task &task, const Memory &array) : task_(task), array_(array) {}

  bool fails_after_update(const Block &block) {
    auto updates = [&](const Access &access) { return access.memory == array_; };
    for (const Stmt &stmt : block) {
      if (updated_ && effects(stmt).may_fail && !is_bounds_check(stmt)) return true;
      // In a serial loop, an iteration follows the updates of those before it.
      bool repeats = is_loop(stmt) && !has_independent_iterations(stmt);
      updated_ =
          updated_ || (repeats ? any_access(Block{stmt}, updates) : any_access(stmt, updates));
      bool found = false;
      for_each_block(stmt, [&](const Block &inner) { found = found || fails_after_update(inner); });
      if (found) return true;
    }
    return false;
  }

  /// The loop over the task's range counts too, since each of its values could be a task of its
  /// own.
  bool has_independent_iterations(const Stmt &stmt) const {
    if (is_loop_with(stmt, Loop::Parallel | Loop::Vectorize)) return true;
    const auto *loop = stmt.as<For>();
    if (!loop) return false;
    // With `last` or `min(last, count)` for x, it must run from base + first to base + x.
    Linear length = Linear::difference(loop->end + task_.first, loop->begin);
    if (length.constant != 0 || length.terms.size() != 1) return false;
    const auto &[x, coefficient] = length.terms[0];
    return coefficient == 1 && (x == task_.last || (x.is(Op::Min) && x[0] == task_.last));
  }

  const Task &task_;
  const Memory &array_;
  bool updated_ = false;
};

/// The arrays from outside that the task touches only with atomics of one commuting op.
std::vector<Tally> find_tallies(const Task &task) {
  std::unordered_map<Memory, std::optional<AtomicOp>> ops;
  walk(task.body, [&](const Stmt &stmt) {
    auto op = stmt.as<Atomic>() ? commuting_op(stmt.get<Atomic>()) : std::nullopt;
    for_each_access(stmt, [&](const Access &access) {
      auto &known = ops.try_emplace(access.memory, op).first->second;
      if (known != op) known.reset();
    });
  });
  std::vector<Tally> tallies;
  for (const Memory &memory : free_symbols(task.body).memories)
    if (auto op = ops[memory];
        op && tallies.size() < max_copies && !LostUpdates::are_possible(task, memory))
      tallies.push_back({memory, *op});
  return tallies;
}

class Privatizer final : public Rewriter {
public:
  explicit Privatizer(const Function &function) : ranges_(function) {
    for (const Parameter &parameter : function.interface()->parameters)
      if (parameter.memory) extents_[parameter.memory] = parameter.extents;
  }

private:
  void visit(const Stmt &stmt) override {
    if (const auto *array = stmt.as<Allocate>()) extents_[array->memory] = array->extents;
    const auto *task = stmt.as<Task>();
    if (!task || any_stmt(task->body, is_task) || effects(task->body).external)
      return Rewriter::visit(stmt);
    std::vector<Tally> tallies = find_tallies(*task);
    if (tallies.empty()) return emit(stmt);

    Task copy = *task;
    copy.body.clear();
    Writer out(copy.body, location(), ranges_);
    write_task(out, *task, tallies);
    emit(std::move(copy));
  }

  void write_task(Writer &out, const Task &task, const std::vector<Tally> &tallies) {
    std::vector<Tally> tiny;
    Expr total = float_constant(f64, 0);
    for (const Tally &tally : tallies) {
      // An extent of 0 counts as 1, because the loops over the other dimensions would still run.
      Expr size = index_constant(1);
      for (const Expr &extent : extents_.at(tally.memory)) size = out.times(size, max(extent, 1));
      if (ranges_.of(size).high <= tiny_size) tiny.push_back(tally);
      total = total + cast(f64, size);
    }
    if (tiny.size() == tallies.size()) return write_with_copies(out, task.body, tallies);

    Expr grains = cast(f64, task.last - task.first) / cast(f64, task.grain);
    Expr most =
        min(grains, float_constant(f64, max_grains)) * float_constant(f64, elements_per_grain);
    out.emit(If{le(total, most), out.build([&] { write_with_copies(out, task.body, tallies); }),
                out.build([&] { write_with_copies(out, task.body, tiny); })});
  }

  void write_with_copies(Writer &out, const Block &body, const std::vector<Tally> &tallies) {
    Substitution copies;
    for (const Tally &tally : tallies) {
      const Exprs &extents = extents_.at(tally.memory);
      Memory own = out.emit_global(tally.memory.name(), tally.memory.type(), extents);
      for_each_place(out, extents,
                     [&](const Exprs &at) { out.emit(Store{own, at, tally.identity()}); });
      copies.memories.emplace_back(tally.memory, own);
    }
    out.emit(Scoped{clone(body, copies)});
    for (size_t i = 0; i < tallies.size(); ++i) {
      const Tally &tally = tallies[i];
      for_each_place(out, extents_.at(tally.memory), [&](const Exprs &at) {
        Expr total = out.emit_load(copies.memories[i].second, at);
        out.when(ne(total, tally.identity()),
                 [&] { out.emit(Atomic{tally.op, {}, tally.memory, at, total}); });
      });
    }
  }

  static void for_each_place(Writer &out, const Exprs &extents,
                             const std::function<void(const Exprs &)> &body, Exprs outer = {}) {
    if (outer.size() == extents.size()) return body(outer);
    auto inner = [&](const Expr &index) {
      outer.push_back(index);
      for_each_place(out, extents, body, outer);
    };
    out.loop("place", index_constant(0), extents[outer.size()], index_constant(1), inner,
             outer.size() + 1 == extents.size() ? Loop::Vectorize : Loop::Serial);
  }

  Ranges ranges_;
  std::unordered_map<Memory, Exprs> extents_;
};

} // namespace

Function privatize_atomics(const Function &function, PassContext &) {
  return Privatizer(function).rewrite(function);
}

} // namespace heddle::ir
