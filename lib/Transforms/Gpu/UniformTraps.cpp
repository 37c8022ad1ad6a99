// A GPU's thread ends at a Require that it fails. If others will wait for it, or use what it should
// have written, they must end too. So the thread only skips to the end of its piece of code, and
// the block votes there.
//
//   for k in 0..n {                 loop {
//     require ok                      for k in 0..n { if !ok { failed = true; break }; ... }
//     ...                     =>      break
//   }                               }
//   barrier                         barrier any = any failed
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

bool may_fail(const Stmt &stmt) {
  return any_stmt({stmt}, [](const Stmt &inner) { return inner.as<Require>(); });
}

/// At a Require that fails, notes its number in a cell and leaves all loops.
class Escaper final : public Rewriter {
public:
  explicit Escaper(Memory failed) : failed_(std::move(failed)) {}

  Block requires_in_order; ///< They are numbered from 1.

private:
  void visit(const Stmt &stmt) override {
    Stmt leave(Break(), location());
    if (const auto *require = stmt.as<Require>()) {
      requires_in_order.push_back(stmt);
      Store note{failed_, {}, int_constant(i32, std::ssize(requires_in_order))};
      return emit(If{~fold(Op::Likely, {require->condition}), {Stmt(note, location()), leave}});
    }
    size_t before = requires_in_order.size();
    if (const auto *loop = stmt.as<For>(); loop && may_fail(stmt))
      emit(serial_loop(*loop, rewrite(loop->body)));
    else
      Rewriter::visit(stmt);
    if (is_loop(stmt) && requires_in_order.size() != before)
      emit(If{ne(emit_load(failed_), 0), {leave}});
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
    if (const auto *require = stmt.as<Require>())
      return uniformity_.varies(require->condition) ? fail_if_any(stmt, ~require->condition)
                                                    : emit(stmt);

    Memory cell = emit_cell("failed", int_constant(i32, 0));
    Escaper escaper(cell);
    Block once = escaper.rewrite(Block{stmt});
    once.emplace_back(Break(), location());
    emit(While{std::move(once)});
    Expr failed = emit_load(cell);
    const Block &all = escaper.requires_in_order;
    if (all.size() == 1) return fail_if_any(all[0], ne(failed, 0));
    Expr any = vote(ne(failed, 0));
    emit(If{any, build([&] {
              for (int64_t i = 0; i < std::ssize(all); ++i) fail_if_any(all[i], eq(failed, i + 1));
            })});
  }

  Expr vote(const Expr &condition) {
    Expr any = make_variable("any", boolean);
    emit(Barrier{any, condition});
    return any;
  }

  void fail_if_any(const Stmt &require, const Expr &fails) {
    emit(Stmt(Require{~vote(fails), require.get<Require>().message}, require.location()));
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
