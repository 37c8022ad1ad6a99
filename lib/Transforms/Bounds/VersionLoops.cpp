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
#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// In a longer loop the guards cost too little to be worth the compile time.
constexpr int max_statements_per_guard = 32;
constexpr size_t max_guard_conditions = 16;

bool is_guarded_check(const Stmt &stmt) {
  const auto *branch = stmt.as<If>();
  return branch && is_unlikely(branch->condition) && branch->else_body.empty() &&
         only_checks_bounds(stmt);
}

/// The guarded checks in a statement whose conditions are known before it.
struct InvariantGuards {
  std::unordered_set<const Stmt *> checks;
  Exprs conditions;

  explicit InvariantGuards(const Stmt &nest) {
    Dependents inside;
    inside.add_bindings(nest);
    for_each_block(nest, [&](const Block &body) {
      walk(body, [&](const Stmt &stmt) {
        inside.add_bindings(stmt);
        if (!is_guarded_check(stmt)) return;
        const Expr &passes = stmt.get<If>().condition[0][0];
        bool is_new = std::ranges::count(conditions, passes) == 0;
        if (inside.contains(passes) || (is_new && conditions.size() == max_guard_conditions))
          return;
        if (is_new) conditions.push_back(passes);
        checks.insert(&stmt);
      });
    });
  }
};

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

/// Drops the guarded checks, or else their guards.
class GuardSettler final : public Rewriter {
public:
  GuardSettler(const InvariantGuards &guards, bool keeps_checks)
      : guards_(guards), keeps_checks_(keeps_checks) {}

private:
  void visit(const Stmt &stmt) override {
    if (!guards_.checks.contains(&stmt)) return Rewriter::visit(stmt);
    if (!keeps_checks_) return;
    // Of several conditions, it is not known which has failed.
    guards_.conditions.size() == 1 ? emit(stmt.get<If>().then_body) : emit(stmt);
  }

  const InvariantGuards &guards_;
  bool keeps_checks_;
};

class LoopVersioner final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (!is_launch(stmt) && (!is_loop(stmt) || is_loop_with(stmt, Loop::Unroll)))
      return Rewriter::visit(stmt);
    InvariantGuards guards(stmt);
    if (guards.checks.empty() ||
        (!is_launch(stmt) && !is_worth_a_version(stmt, guards.checks.size())))
      return Rewriter::visit(stmt);

    Expr all = bool_constant(true);
    for (const Expr &condition : guards.conditions) all = all & shallow(condition);
    auto version = [&](bool is_checked) {
      return GuardSettler(guards, is_checked).rewrite(Block{stmt});
    };
    // Right calls may always take the checked loop, so it must not be compiled as cold code.
    emit(If{is_launch(stmt) ? fold(Op::Likely, {all}) : all, rewrite(clone(version(false))),
            version(true)});
  }
};

} // namespace

Function version_loops(const Function &function, PassContext &) {
  Block body = LoopVersioner().rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
