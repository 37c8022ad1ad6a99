#include "Analysis/Polls.h"

#include "Analysis/Trips.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

namespace heddle::ir {
namespace {

/// An iteration of this cost does not notice a poll of its own.
constexpr int64_t costly_iteration = 1024;
/// The most work between two polls in a run of statements. A few loops fit in it.
constexpr int64_t longest_run = 4 * PollPlan::budget;

const Block *first_block(const Stmt &stmt) {
  const Block *first = nullptr;
  for_each_block(stmt, [&](const Block &block) { first = first ? first : &block; });
  return first;
}

/// True if the block allocates an array outside its loops.
bool sets_up_arrays(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    bool does = stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>());
    if (!is_loop(stmt))
      for_each_block(stmt, [&](const Block &inner) { does = does || sets_up_arrays(inner); });
    return does;
  });
}

/// Unlike `cost_of`, these two count a long vector as the several registers that it is.
int64_t operation_work(const Expr &e) {
  constexpr int register_bytes = 64;
  if (!is_operation(e)) return 0;
  return int64_t(info(e.op()).cost) * std::max(e.lanes() * bytes(e.dtype()) / register_bytes, 1);
}

int64_t access_work(const Access &access) {
  if (access.indices.empty()) return 0;
  int lanes = 1;
  for (const Expr &index : access.indices) lanes = std::max(lanes, index.lanes());
  if (access.is_atomic()) return 16 * int64_t(lanes);
  const Expr &last = access.indices.back();
  bool is_run = last.is(Op::Ramp) && is_constant(last[1]);
  return std::max(is_run ? lanes * bytes(access.memory.type().element) / 32 : lanes, 2);
}

} // namespace

/// The *work* of some code is the most that it can do with no poll, as the code around it sees it.
/// Calls to the runtime count for nothing, since the runtime polls in each.
class PollPlan::Planner {
public:
  Planner(PollPlan &plan, Ranges &ranges) : plan_(plan), ranges_(ranges) {}

  /// The optional `guard` holds throughout the block.
  int64_t work_of(const Block &block, const Expr &guard = {}) {
    int64_t total = 0, polled_at = 0;
    ExprWalker operations([&](const Expr &e) { total += operation_work(e); });
    for (const Stmt &stmt : block) {
      for_each_use(stmt, [&](const Expr &e) { operations.visit(e); });
      const Block *inner = first_block(stmt);
      if (!inner) {
        for_each_access(stmt, [&](const Access &access) { total += access_work(access); });
        continue;
      }
      int64_t work = work_inside(stmt, {block.data(), &stmt}, guard);
      if (total - polled_at + work > longest_run) {
        plan_.preceded_.insert(inner);
        polled_at = total;
      }
      total += work;
    }
    return std::min(total, longest_run);
  }

private:
  struct SlicedTask {
    const Task *task;
    Dependents range;
  };

  int64_t work_inside(const Stmt &stmt, std::span<const Stmt> before, const Expr &guard) {
    if (const auto *loop = stmt.as<For>()) return work_of(*loop, guard);
    if (const auto *branch = stmt.as<If>())
      return std::max(work_of(branch->then_body, branch->condition), work_of(branch->else_body));
    if (const auto *task = stmt.as<Task>()) return work_of(*task);
    if (stmt.as<Launch>()) return 0;
    if (const auto *loop = stmt.as<While>()) return work_of(*loop, before);
    int64_t most = 0;
    for_each_block(stmt, [&](const Block &block) { most = std::max(most, work_of(block)); });
    return most;
  }

  /// A constant grain above 1 says that an iteration's cost is known and small. The runtime can
  /// then bound the work by cutting the range, which needs no code. That does not pay for a task
  /// that sets up arrays of its own.
  int64_t work_of(const Task &task) {
    std::optional<SlicedTask> sliced;
    if (constant_int(task.grain) > 1 && !sets_up_arrays(task.body))
      sliced = {&task, Dependents({task.first, task.last}, task.body)};
    const SlicedTask *outer = std::exchange(directly_in_, sliced ? &*sliced : nullptr);
    int64_t work = work_of(task.body);
    directly_in_ = outer;
    return work;
  }

  /// Unless it is short, a While polls in each iteration, so only one of them counts.
  int64_t work_of(const While &loop, std::span<const Stmt> before) {
    int64_t each = 1 + work_of_iteration(loop.body);
    std::optional<WideInt> trips = max_trip_count(loop, ranges_, before);
    if (!trips || *trips * each > budget) return each;
    plan_.short_.insert(&loop);
    return int64_t(*trips * each);
  }

  int64_t work_of_iteration(const Block &body) {
    const SlicedTask *outer = std::exchange(directly_in_, nullptr);
    int64_t work = work_of(body);
    directly_in_ = outer;
    return work;
  }

  int64_t work_of(const For &loop, const Expr &guard) {
    int64_t each = 1 + work_of_iteration(loop.body);
    WideInt trips = max_trip_count(loop, ranges_, guard);
    if (trips <= 1 || trips * each <= budget) return int64_t(trips * each);
    if (directly_in_ && each <= budget &&
        directly_in_->range.contains_any({loop.begin, loop.end})) {
      plan_.sliced_.insert(directly_in_->task);
      return budget;
    }
    // An innermost loop with a break tends to be short, and then setting up a strip costs more than
    // the polls.
    bool is_short = jumps_in(loop.body).breaks && !any_stmt(loop.body, is_loop);
    int64_t period = each < costly_iteration && !is_short ? budget / each : 1;
    plan_.periods_[&loop] = period;
    return period * each;
  }

  PollPlan &plan_;
  Ranges &ranges_;
  const SlicedTask *directly_in_ = nullptr; ///< Null inside the task's loops.
};

PollPlan::PollPlan(const Block &body, Ranges &ranges) { Planner(*this, ranges).work_of(body); }

int64_t PollPlan::period(const For &loop) const {
  auto found = periods_.find(&loop);
  return found == periods_.end() ? 0 : found->second;
}

bool PollPlan::polls_before(const Stmt &stmt) const {
  return !preceded_.empty() && preceded_.contains(first_block(stmt));
}

} // namespace heddle::ir
