#include "Analysis/Cost.h"

#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

/// The cost of an access to an array. A cell is a register, and costs nothing.
constexpr int access_cost = 2;
/// The cost of an atomic, a barrier or a warp operation.
constexpr int exchange_cost = 16;
/// The cost of printing a line, and the least of a call into the application.
constexpr int call_cost = 200;

/// Charges a shared expression to the first statement that uses it.
class Meter {
public:
  explicit Meter(ExprWalker::Paths paths = ExprWalker::Paths::All)
      : operations_([this](const Expr &e) { total_ += is_operation(e) ? info(e.op()).cost : 0; },
                    paths) {}

  /// Bounds checks are free, so that a function is cut up alike with them and without.
  /// Leaves out the statement's blocks.
  int64_t charge(const Stmt &stmt) {
    total_ = 0;
    if (only_checks_bounds(stmt)) return 0;
    for_each_access(stmt, [&](const Access &access) {
      if (access.memory.rank() > 0) total_ += access_cost;
    });
    Effects own = effects(stmt);
    if (own.atomic || own.convergent) total_ = exchange_cost;
    if (own.external) total_ = call_cost;
    for_each_use(stmt, [&](const Expr &e) { operations_.visit(e); });
    return total_;
  }

private:
  int64_t total_ = 0;
  ExprWalker operations_;
};

class IterationCost {
public:
  explicit IterationCost(const For &loop) : inside_({loop.variable}) {}

  Expr of(const Block &body) {
    int64_t straight = 1;
    Expr loops = float_constant(f64, 0);
    if (!add(body, straight, loops) || loops.depth() > bind_depth) return {};
    return loops + float_constant(f64, double(straight));
  }

private:
  bool add(const Block &block, int64_t &straight, Expr &loops) {
    bool known = true;
    for (const Stmt &stmt : block) {
      straight += meter_.charge(stmt);
      inside_.add_bindings(stmt);
      if (const auto *loop = stmt.as<For>()) {
        Expr trips = trip_count(loop->begin, loop->end, loop->step);
        if (inside_.contains(trips) && loop->end.is(Op::Min) && is_constant(loop->end[1]))
          trips = trip_count(loop->begin, loop->end[1], loop->step);
        Expr each = inside_.contains(trips) ? Expr() : of(loop->body);
        if (!each || loops.depth() > bind_depth) return false;
        loops = loops + cast(f64, trips) * each;
      } else if (is_loop(stmt) || stmt.as<Task>() || stmt.as<Launch>() || calls_host(stmt)) {
        return false;
      } else {
        for_each_block(stmt, [&](const Block &inner) { known &= add(inner, straight, loops); });
      }
    }
    return known;
  }

  Meter meter_;
  Dependents inside_; ///< What has no value before the loop.
};

} // namespace

bool calls_host(const Stmt &stmt) { return stmt.as<CallOut>() && stmt.get<CallOut>().function; }

int64_t cost_of(const Block &block, ExprWalker::Paths paths) {
  Meter meter(paths);
  int64_t total = 0;
  walk(block, [&](const Stmt &stmt) { total += meter.charge(stmt); });
  return total;
}

bool is_long_body(const Block &body) {
  constexpr int max_operations = 600;
  int operations = 0;
  ExprWalker count([&](const Expr &e) { operations += !is_constant(e); });
  return any_stmt(body, [&](const Stmt &stmt) {
    for_each_use(stmt, [&](const Expr &e) { count.visit(e); });
    return operations > max_operations;
  });
}

Expr cost_of_iteration(const For &loop) { return IterationCost(loop).of(loop.body); }

} // namespace heddle::ir
