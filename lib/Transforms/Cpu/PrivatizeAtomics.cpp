// privatize-atomics: gives a task its own copy of a small array that it only combines terms into,
// so that its atomics take no lock and fight over no cache line.
//
// It needs parallel loops outlined, and leaves Vectorize loops. The task keeps its old body too,
// for when the array is large beside its work.
//
//   task first, last               task first, last
//     for i in first..last           allocate own[256], and fill it with 0
//       atomic add H[X[i]], 1   =>   for i in first..last
//                                      atomic add own[X[i]], 1
//                                    for k in 0..256
//                                      if own[k] != 0: atomic add H[k], own[k]
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"
#include "Transforms/Writer.h"

namespace heddle::ir {
namespace {

/// Filling and scanning this many elements takes no longer than one atomic.
constexpr int64_t tiny_size = 16;
/// The same for a twentieth of a grain's work.
constexpr int64_t elements_per_grain = 4096;
/// A larger copy would leave the cache.
constexpr int64_t max_grains = 64;
/// Each costs two loops.
constexpr size_t max_copies = 8;

bool is_task(const Stmt &stmt) { return stmt.as<Task>(); }

/// A floating sum would round another way than in any order of its terms.
bool can_be_regrouped(const Atomic &atomic) {
  return !atomic.variable && atomic.op >= AtomicOp::Add &&
         (atomic.op != AtomicOp::Add || is_integer(atomic.memory.type().element));
}

struct Tally {
  Memory memory;
  AtomicOp op;

  Expr identity() const {
    DType type = memory.type().element;
    return make_constant(type, op == AtomicOp::Xor ? 0 : identity_of(combiner_of(op), type));
  }
};

/// The arrays from outside that the body touches with one such atomic operation alone.
std::vector<Tally> find_tallies(const Block &body) {
  std::unordered_map<Memory, std::optional<AtomicOp>> ops;
  walk(body, [&](const Stmt &stmt) {
    const Memory *memory = accessed_memory(stmt);
    if (!memory) return;
    const auto *atomic = stmt.as<Atomic>();
    auto op = atomic && can_be_regrouped(*atomic) ? std::optional(atomic->op) : std::nullopt;
    auto &known = ops.try_emplace(*memory, op).first->second;
    if (known != op) known.reset();
  });
  std::vector<Tally> tallies;
  for (const Memory &memory : free_symbols(body).memories)
    if (auto op = ops[memory]; op && tallies.size() < max_copies) tallies.push_back({memory, *op});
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
    if (!task || any_stmt(task->body, is_task) || any_stmt(task->body, has_side_effects))
      return Rewriter::visit(stmt);
    std::vector<Tally> tallies = find_tallies(task->body);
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
      // The loops over an empty array's other dimensions would still run.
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
