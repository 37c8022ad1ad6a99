// resolve-waits: finds code in which a lane or a thread spins until a sibling makes a write that
// comes after the loop, as with a lock that is released there. In lockstep that never ends.
//
// Independent iterations may run in any order, so such a loop is kept off SIMD lanes and off a
// GPU's threads. A launch's threads must run in lockstep, so it is refused.
//
//   for i in 0..n parallel vectorize               for i in 0..n parallel
//     while atomic cas lock[0], 0, 1 != 0: ...  =>   while atomic cas lock[0], 0, 1 != 0: ...
//     atomic exchange lock[0], 0                     atomic exchange lock[0], 0
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "Transforms/Pass.h"
#include "Transforms/Waits/Siblings.h"
#include "Transforms/Waits/SpinLoops.h"

#include <iterator>

namespace heddle::ir {
namespace {

class WaitResolver final : public Rewriter {
public:
  WaitResolver(const Function &function, PassContext &context)
      : ranges_(function), context_(context),
        lockstep_kinds_(Chip::of(context.target).is_gpu() ? independent_kinds : Loop::Vectorize) {}

private:
  void visit(const Stmt &stmt) override {
    if (is_launch(stmt) || stmt.as<ForEach>()) {
      if (std::optional<Deadlock> deadlock = deadlock_in(stmt)) refuse(*deadlock);
    } else if (keep_apart<For>(stmt) || keep_apart<Accumulate>(stmt)) {
      return;
    }
    Rewriter::visit(stmt);
  }

  std::optional<Deadlock> deadlock_in(const Stmt &group) {
    if (!any_stmt({group}, may_spin)) return std::nullopt;
    std::vector<Counter> counters = counters_of(group);
    if (is_launch(group))
      counters.erase(counters.begin(), counters.begin() + std::ssize(block_axes));
    return find_deadlock(ranges_, group, counters);
  }

  /// Emits the loop without its promise, if that could deadlock.
  template <class Node> bool keep_apart(const Stmt &stmt) {
    const auto *loop = stmt.as<Node>();
    auto deadlock = loop && has(loop->kind, lockstep_kinds_) ? deadlock_in(stmt) : std::nullopt;
    if (!deadlock) return false;
    context_.remark(
        location(), "this loop's iterations do not run in lockstep, because one may wait at ",
        deadlock->loop->location(), " for another to write ", quote(deadlock->memory.name()));
    Node apart = *loop;
    apart.kind = without(loop->kind, lockstep_kinds_);
    apart.body = rewrite(loop->body);
    emit_loop(apart);
    return true;
  }

  void emit_loop(const For &loop) { emit(loop); }
  void emit_loop(const Accumulate &loop) {
    is_independent(loop.kind) ? emit(loop) : emit(in_order(loop));
  }

  [[noreturn]] static void refuse(const Deadlock &deadlock) {
    fail(deadlock.loop->location(),
         "this loop may never end: a thread waits in it for another to write ",
         quote(deadlock.memory.name()), " at ", deadlock.write->location(),
         ", but a block's threads run in lockstep, so that one stays at the end of the loop until "
         "all have left it\n"
         "  use the try-and-retry form, which does the work and the release inside the loop:\n"
         "    Var done = b.var(\"done\", boolean, false);\n"
         "    b.while_loop([&] { return !done; }, [&] {\n"
         "      b.if_scope(b.atomic_cas(lock[0], 0, 1) == 0, [&] {\n"
         "        ...\n"
         "        b.atomic_exchange(lock[0], 0);\n"
         "        done = true;\n"
         "      });\n"
         "    });");
  }

  Ranges ranges_;
  PassContext &context_;
  Loop lockstep_kinds_;
};

} // namespace

Function resolve_waits(const Function &function, PassContext &context) {
  return WaitResolver(function, context).rewrite(function);
}

} // namespace heddle::ir
