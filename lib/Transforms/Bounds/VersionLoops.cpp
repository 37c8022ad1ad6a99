// version-loops: gives a loop a second version, without the bounds checks that a test before it has
// made needless.
//
// It needs barriers in place, since threads may then take different versions. It copies short
// scalar loops, where such a check costs most, and launches, which then need no votes on a failure.
// Two kinds of long body are not worth a copy: that of a loop with few iterations, and that of a
// launch with few checks, no loop and no vote. A check that stays keeps its guard, which is one
// branch that is always predicted.
//
//   for j in a..b                            if ok
//     if not(likely(ok))                       for j in a..b: load x = A[j]
//       require j < n else out_of_bounds  => else
//     load x = A[j]                            for j in a..b: require ...; load x = A[j]
#include "Analysis/Cost.h"
#include "Analysis/StreamingAccesses.h"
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

bool has_dense_guards(const Block &body, size_t guards) {
  size_t statements = 0;
  walk(body, [&](const Stmt &) { ++statements; });
  return statements <= guards * max_statements_per_guard;
}

bool is_plain_scalar_code(const Block &body) {
  bool has_vectors = false;
  ExprWalker([&](const Expr &e) { has_vectors |= e.type().is_vector(); }).visit(body);
  return !has_vectors && !any_stmt(body, [](const Stmt &stmt) {
    return effects(stmt).convergent || is_launch(stmt) || stmt.as<Task>();
  });
}

bool is_worth_a_version(const Stmt &stmt, size_t guards, Ranges &ranges) {
  if (const auto *launch = stmt.as<Launch>())
    return !is_long_body(launch->body) || effects(launch->body).convergent ||
           any_stmt(launch->body, is_loop) || has_dense_guards(launch->body, guards);
  const auto *counted = stmt.as<For>();
  const Block &body = counted ? counted->body : stmt.get<While>().body;
  if (counted && !may_be_long(*counted, ranges) && is_long_body(body)) return false;
  return has_dense_guards(body, guards) && is_plain_scalar_code(body);
}

class LoopVersioner final : public Rewriter {
public:
  explicit LoopVersioner(const Function &function) : ranges_(function) {}

private:
  void visit(const Stmt &stmt) override {
    if (!is_launch(stmt) && (!is_loop(stmt) || is_loop_with(stmt, Loop::Unroll)))
      return Rewriter::visit(stmt);
    InvariantGuards guards(stmt);
    if (guards.count() == 0 || !is_worth_a_version(stmt, guards.count(), ranges_))
      return Rewriter::visit(stmt);

    Expr all = bool_constant(true);
    for (const Expr &condition : guards.conditions()) all = all & shallow(condition);
    // Right calls may always take the checked loop, so it must not be compiled as cold code.
    emit(If{is_launch(stmt) ? fold(Op::Likely, {all}) : all,
            rewrite(clone({guards.without_checks()})),
            {guards.with_checks()}});
  }

  Ranges ranges_;
};

} // namespace

Function version_loops(const Function &function, PassContext &) {
  Block body = LoopVersioner(function).rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
