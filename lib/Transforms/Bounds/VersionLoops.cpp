// version-loops: gives a loop a second version, without the bounds checks that a test before it has
// made needless.
//
// It needs barriers in place, since threads may then take different versions. It copies short
// scalar loops, where such a check costs most, and launches, which then need no votes on a failure.
// Elsewhere a check keeps its guard, which is one branch that is always predicted.
//
//   for j in a..b                            if ok
//     if not(likely(ok))                       for j in a..b: load x = A[j]
//       require j < n else out_of_bounds  => else
//     load x = A[j]                            for j in a..b: require ...; load x = A[j]
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/Guards.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// In a longer loop the guards cost too little to be worth the compile time.
constexpr int max_statements_per_guard = 32;

bool is_worth_a_version(const Stmt &loop, size_t guards) {
  size_t statements = 0;
  bool is_plain = true;
  ExprWalker vectors([&](const Expr &e) { is_plain = is_plain && !e.type().is_vector(); });
  for_each_block(loop, [&](const Block &body) {
    vectors.visit(body);
    walk(body, [&](const Stmt &stmt) {
      ++statements;
      is_plain = is_plain && !effects(stmt).convergent && !is_launch(stmt) && !stmt.as<Task>();
    });
  });
  return is_plain && statements <= guards * max_statements_per_guard;
}

class LoopVersioner final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (!is_launch(stmt) && (!is_loop(stmt) || is_loop_with(stmt, Loop::Unroll)))
      return Rewriter::visit(stmt);
    InvariantGuards guards(stmt);
    if (guards.count() == 0 || (!is_launch(stmt) && !is_worth_a_version(stmt, guards.count())))
      return Rewriter::visit(stmt);

    Expr all = bool_constant(true);
    for (const Expr &condition : guards.conditions()) all = all & shallow(condition);
    // Right calls may always take the checked loop, so it must not be compiled as cold code.
    emit(If{is_launch(stmt) ? fold(Op::Likely, {all}) : all,
            rewrite(clone({guards.without_checks()})),
            {guards.with_checks()}});
  }
};

} // namespace

Function version_loops(const Function &function, PassContext &) {
  Block body = LoopVersioner().rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
