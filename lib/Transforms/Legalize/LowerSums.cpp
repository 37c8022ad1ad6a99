// lower-sums: compensates the float sums of the loops that run in order (IR/Sums.h).
//
// It leaves alone a loop that may still be dealt out to lanes, tasks or a grid. On
// a CPU a small loop also gets a plain version, so that a short sum pays only for one test.
//
//   for i in 0..n reduce(add sum)   =>   if n <= 16 { the plain loop } else { the compensated one }
#include "Analysis/Cost.h"
#include "Analysis/Trips.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// In cycles. A costlier body hides the compensation, so a second version would only take time to
/// compile.
constexpr int64_t max_versioned_cost = 32;

/// Takes the `reduce` clause off each sum that is short, and notes the loops that are left.
class ShortSums final : public Rewriter {
public:
  ShortSums(const Function &function, const Target &target)
      : ranges_(function), is_gpu_(Chip::of(target).is_gpu()) {}

  /// By their variables.
  std::unordered_set<Expr> long_loops;

private:
  void visit(const Stmt &stmt) override {
    bool in_launch = in_launch_;
    in_launch_ |= stmt.kind() == StmtKind::Launch;
    const auto *loop = stmt.as<For>();
    if (loop && !float_sums(loop->reductions).empty() && runs_in_order(*loop, is_gpu_, in_launch_))
      visit_sum(stmt);
    else
      Rewriter::visit(stmt);
    in_launch_ = in_launch;
  }

  void visit_sum(const Stmt &stmt) {
    const For &loop = stmt.get<For>();
    Expr trips = count_trips(loop, ranges_);
    int run = iterations_a_run(loop);
    if (!has_long_sum(stmt) || ranges_.of(trips).high <= run)
      return emit(serial_loop(loop, rewrite(loop.body)));
    long_loops.insert(loop.variable);
    // Threads that took different versions would fall out of lockstep.
    if (is_gpu_ || in_launch_ || is_constant(trips) || any_stmt(loop.body, is_loop) ||
        cost_of(loop.body) > max_versioned_cost)
      return Rewriter::visit(stmt);
    Block plain = clone({Stmt(serial_loop(loop, loop.body), location())});
    emit(If{shallow(le(trips, run)), std::move(plain), {stmt}});
  }

  Ranges ranges_;
  bool is_gpu_;
  bool in_launch_ = false;
};

} // namespace

Function lower_sums(const Function &function, PassContext &context) {
  ShortSums finder(function, context.target);
  Block body = finder.rewrite(function.body());
  return {function.interface(), compensate_sums(body, [&](const Stmt &stmt) {
            return finder.long_loops.contains(stmt.get<For>().variable);
          })};
}

} // namespace heddle::ir
