// hoist-to-host: computes once, before a launch, what all of its threads would compute alike.
//
// A later simplify would undo it. Each value that it moves becomes a kernel's parameter,
// so it moves only so many.
//
//   launch threads(t in 64)            let half = n / 2
//     if t < n / 2 { ... }       =>    launch threads(t in 64)
//                                        if t < half { ... }
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// A launch that takes this many values gets no more.
constexpr size_t max_values = 128;

/// The greatest operations in a launch that need nothing from it, in order of first use.
Exprs invariants_of(const Launch &launch) {
  Exprs outer = free_symbols(launch.body).variables, greatest;
  std::unordered_set<Expr> invariant(outer.begin(), outer.end()), taken;
  invariant.erase(launch.thread);
  for (const Expr &variable : launch.variables) invariant.erase(variable);
  auto take = [&](const Expr &e) {
    bool has_room = outer.size() + greatest.size() < max_values;
    if (has_room && is_operation(e) && invariant.contains(e) && taken.insert(e).second)
      greatest.push_back(e);
  };

  ExprWalker walker([&](const Expr &e) {
    if (is_variable(e)) return;
    // The host's inexact functions are not the device's, and a hint must stay at its branch.
    bool may_move = is_constant(e) || (info(e.op()).is_exact() && !e.is(Op::Likely));
    auto is_invariant = [&](const Expr &operand) { return invariant.contains(operand); };
    if (may_move && std::ranges::all_of(e.operands(), is_invariant))
      invariant.insert(e);
    else
      std::ranges::for_each(e.operands(), take);
  });
  walk(launch.body, [&](const Stmt &stmt) {
    // Its extents must stay constants.
    if (stmt.as<Allocate>()) return;
    for_each_use(stmt, [&](const Expr &e) {
      walker.visit(e);
      take(e);
    });
  });
  return greatest;
}

class Hoister final : public Rewriter {
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (stmt.as<Allocate>()) return emit(stmt);
    if (const auto *launch = stmt.as<Launch>())
      for (const Expr &e : invariants_of(*launch))
        if (Expr value = rewrite(e); is_operation(value)) replace(e, emit_let("same", value));
    Rewriter::visit(stmt);
  }
};

} // namespace

Function hoist_to_host(const Function &function, PassContext &) {
  return Hoister().rewrite(function);
}

} // namespace heddle::ir
