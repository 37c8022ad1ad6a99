// A GPU's thread ends at a Require that it fails. If others will wait for it, or use what it should
// have written, they must end too. So the thread logs its failure and skips to the end of its piece
// of code, and the block votes there.
//
//   for k in 0..n {                 loop {
//     require ok                      for k in 0..n {
//     ...                     =>        if !ok { require false deferred; failed = true; break }
//   }                                   ...
//   barrier                           }
//                                     break
//                                   }
//                                   barrier any = any failed
//                                   require !any
//                                   barrier
#include "Transforms/Gpu/UniformTraps.h"

#include "Analysis/Uniformity.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Spmd/ConvergentOps.h"
#include "Transforms/Spmd/Linearize.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool stops_thread(const Stmt &stmt) {
  return stmt.as<Require>() && !stmt.get<Require>().is_deferred;
}
bool may_fail(const Stmt &stmt) { return any_stmt({stmt}, stops_thread); }

Require deferred(Require require) {
  require.is_deferred = true;
  return require;
}

/// At a Require that fails, sets a cell and leaves all loops.
class Escaper final : public Rewriter {
public:
  explicit Escaper(Memory failed) : failed_(std::move(failed)) {}

private:
  void visit(const Stmt &stmt) override {
    if (!may_fail(stmt)) return emit(stmt);
    if (const auto *require = stmt.as<Require>())
      return emit(If{~fold(Op::Likely, {require->condition}), build([&] {
                       Require report = deferred(*require);
                       report.condition = bool_constant(false);
                       emit(std::move(report));
                       emit(Store{failed_, {}, bool_constant(true)});
                       emit(Break());
                     })});
    if (const auto *loop = stmt.as<For>())
      emit(serial_loop(*loop, rewrite(loop->body)));
    else
      Rewriter::visit(stmt);
    if (is_loop(stmt)) emit(If{emit_load(failed_), {Stmt(Break(), location())}});
  }

  Memory failed_;
};

class Voter final : public Rewriter {
public:
  explicit Voter(const Launch &launch) : uniformity_(launch), convergent_(launch.body, true) {
    for (auto stmt = launch.body.rbegin(); !convergent_.holds_one(*stmt); ++stmt)
      last_.insert(&*stmt);
  }

private:
  void visit(const Stmt &stmt) override {
    if (convergent_.holds_one(stmt) || convergent_.may_jump(stmt)) return Rewriter::visit(stmt);
    if (last_.contains(&stmt) || !may_fail(stmt)) return emit(stmt);
    if (const auto *require = stmt.as<Require>()) {
      if (!uniformity_.varies(require->condition)) return emit(stmt);
      emit(deferred(*require));
      return stop_if_any(~require->condition);
    }
    Memory failed = emit_cell("failed", bool_constant(false));
    Block once = Escaper(failed).rewrite(Block{stmt});
    once.emplace_back(Break(), location());
    emit(While{std::move(once)});
    stop_if_any(emit_load(failed));
  }

  /// The log keeps the first failure, so no user sees this message.
  void stop_if_any(const Expr &has_failed) {
    Expr any = make_variable("any", boolean);
    emit(Barrier{any, has_failed});
    emit(Require{~any, "another thread of the block has failed"});
  }

  Uniformity uniformity_;
  ConvergentOps convergent_;
  std::unordered_set<const Stmt *> last_; ///< Those after the last convergent operation.
};

} // namespace

Launch make_traps_uniform(const Launch &given) {
  if (std::ranges::none_of(given.body, may_fail) || !ConvergentOps(given.body, true).any())
    return given;
  Launch converged = linearize(given, Convergence::WholeBlock), launch = converged;
  launch.body = Voter(converged).rewrite(converged.body);
  return launch;
}

} // namespace heddle::ir
