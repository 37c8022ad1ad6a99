// Linearisation: moves convergent operations out of divergent control flow. All threads then run
// both arms of such a branch, and stay in such a loop while any thread needs it. Masks say in which
// threads each statement acts.
//
//   if odd {                  load v = S[t + 1] mask odd
//     load v = S[t + 1]  =>   barrier
//     barrier                 store S[t] = v mask odd
//     store S[t] = v
//   }
#include "Transforms/Spmd/Linearize.h"

#include "Analysis/Uniformity.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "Transforms/Spmd/ConvergentOps.h"

#include <limits>
#include <span>

namespace heddle::ir {
namespace {

class Linearizer final : public Rewriter {
public:
  Linearizer(const Launch &launch, Convergence who)
      : uniformity_(launch), convergent_(launch.body, who != Convergence::BarriersOnly),
        block_convergent_(launch.body, who == Convergence::WholeBlock) {}

private:
  /// Which threads are active: those of `going` for which `term` holds. Either may be absent.
  struct Context {
    Expr term;
    Memory going; ///< Has not ended this iteration of the innermost loop.
    Memory alive; ///< Has not left that loop.
  };

  void visit(const Stmt &stmt) override {
    switch (stmt.kind()) {
    case StmtKind::Allocate: return visit_allocate(stmt);
    case StmtKind::Load:
      if (cells_.contains(stmt.get<Load>().memory)) return emit(stmt);
      return emit_masked(stmt.get<Load>());
    case StmtKind::Store: return visit_store(stmt.get<Store>());
    case StmtKind::Atomic: return emit_masked(stmt.get<Atomic>());
    case StmtKind::Warp: return emit_masked(stmt.get<Warp>());
    case StmtKind::Barrier: {
      Barrier barrier = stmt.get<Barrier>();
      if (barrier.vote) barrier.vote = both(barrier.vote, active());
      return emit(std::move(barrier));
    }
    case StmtKind::Require: {
      Require require = stmt.get<Require>();
      if (!is_masked()) return emit(stmt);
      // A branch leaves a bounds check's condition in the form that the vectoriser knows.
      if (require.is_bounds_check) return emit(If{active(), {stmt}});
      require.condition = require.condition | ~active();
      return emit(std::move(require));
    }
    case StmtKind::CallOut: return is_masked() ? call_if_active(stmt.get<CallOut>()) : emit(stmt);
    case StmtKind::Break:
    case StmtKind::Continue: return visit_jump(stmt);
    case StmtKind::If:
    case StmtKind::For:
    case StmtKind::While:
    case StmtKind::Scoped: return visit_compound(stmt);
    case StmtKind::Let:
    case StmtKind::Prefetch:
    case StmtKind::ForEach:
    case StmtKind::Accumulate:
    case StmtKind::WideAccess:
    case StmtKind::Exit:
    case StmtKind::Task:
    case StmtKind::Launch: return emit(stmt);
    }
  }

  bool is_masked() const { return here_.term || here_.going; }
  Expr active() { return both(here_.going ? emit_load(here_.going) : Expr(), here_.term); }

  template <class Node> void emit_masked(Node node) {
    node.mask = both(node.mask, active());
    emit(std::move(node));
  }

  void call_if_active(CallOut call) {
    Expr wanted = call.variable;
    if (!wanted) return emit(If{active(), {Stmt(std::move(call), location())}});
    Memory result = emit_cell(wanted.name(), int_constant(wanted.type(), 0));
    call.variable = make_variable(wanted.name(), wanted.type());
    Store keep{result, {}, call.variable};
    emit(If{active(), {Stmt(std::move(call), location()), Stmt(std::move(keep), location())}});
    emit(Load{wanted, result});
  }

  /// Each cell is initialised, so that any thread may load it without a mask. A masked load would
  /// keep it out of registers.
  void visit_allocate(const Stmt &stmt) {
    emit(stmt);
    if (!is_cell(stmt.get<Allocate>())) return;
    const Memory &cell = stmt.get<Allocate>().memory;
    emit(Store{cell, {}, int_constant(cell.type(), 0)});
    cells_.insert(cell);
  }

  void visit_store(const Store &store) {
    if (!cells_.contains(store.memory) || !is_masked()) return emit_masked(store);
    Expr mask = both(store.mask, active());
    emit(Store{store.memory, {}, select(mask, store.value, emit_load(store.memory))});
  }

  void visit_jump(const Stmt &stmt) {
    if (!here_.going) return emit(stmt);
    Expr stays = ~active();
    if (stmt.as<Break>()) emit(Store{here_.alive, {}, emit_load(here_.alive) & stays});
    emit(Store{here_.going, {}, emit_load(here_.going) & stays});
  }

  void visit_compound(const Stmt &stmt) {
    if (!convergent_.holds_one(stmt) && !(here_.going && convergent_.may_jump(stmt)))
      return is_masked() ? emit(If{active(), {stmt}}) : emit(stmt);
    bool parts_threads = is_masked() || uniformity_.diverges(stmt);
    if (is_loop(stmt)) return parts_threads ? visit_divergent_loop(stmt) : visit_uniform_loop(stmt);
    const auto *branch = stmt.as<If>();
    if (!branch || !parts_threads) return Rewriter::visit(stmt);

    Context outer = here_;
    for (bool truth : {true, false}) {
      here_.term = shallow(both(outer.term, truth ? branch->condition : ~branch->condition));
      splice(truth ? branch->then_body : branch->else_body);
    }
    here_ = outer;
  }

  void visit_uniform_loop(const Stmt &stmt) {
    const Block &old = body_of(stmt);
    Block body = build([&] {
      Memory going;
      if (uniformity_.has_divergent_jump(old)) going = emit_cell("going", bool_constant(true));
      emit_iteration(old, {.going = going});
    });
    const auto *loop = stmt.as<For>();
    if (!loop) return emit(While{std::move(body)});
    emit(serial_loop(*loop, std::move(body)));
  }

  void visit_divergent_loop(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    Memory alive = emit_cell("alive", both(active(), bool_constant(true)));
    Expr round = make_variable("round", i64);
    Block body = build([&] {
      Expr needs = emit_load(alive);
      if (loop) {
        needs = needs & lt(cast(u64, round), trip_count(loop->begin, loop->end, loop->step));
        emit(Let{loop->variable, loop->begin + round * loop->step});
      }
      emit(If{~vote(needs, block_convergent_.holds_one(stmt)), {Stmt(Break(), location())}});
      // The vote stands in for a barrier at the top.
      std::span rest(body_of(stmt));
      if (!rest.empty() && rest[0].as<Barrier>() && !rest[0].get<Barrier>().vote)
        rest = rest.subspan(1);
      emit_iteration(rest, {.going = emit_cell("going", needs), .alive = alive});
    });
    if (!loop) return emit(While{std::move(body)});
    Expr endless = index_constant(std::numeric_limits<int64_t>::max());
    emit(For{
        round, index_constant(0), endless, index_constant(1), Loop::Serial, {}, std::move(body)});
  }

  /// Whether the condition holds in any thread of the block, or of the warp.
  Expr vote(const Expr &condition, bool whole_block) {
    Expr result = make_variable("any", whole_block ? boolean : u64);
    if (whole_block)
      emit(Barrier{result, condition});
    else
      emit(Warp{WarpOp::Ballot, result, condition});
    return whole_block ? result : ne(result, 0);
  }

  void emit_iteration(std::span<const Stmt> body, Context context) {
    std::swap(here_, context);
    for (const Stmt &stmt : body) splice(stmt);
    here_ = context;
  }

  static const Block &body_of(const Stmt &loop) {
    return loop.as<For>() ? loop.get<For>().body : loop.get<While>().body;
  }

  Uniformity uniformity_;
  ConvergentOps convergent_, block_convergent_;
  Context here_;
  std::unordered_set<Memory> cells_;
};

} // namespace

Launch linearize(const Launch &launch, Convergence who) {
  ConvergentOps convergent(launch.body, who != Convergence::BarriersOnly);
  if (!convergent.any()) return launch;
  Launch result = launch;
  // A loop that holds a convergent operation loses its `reduce` clause, so its sums are compensated
  // first.
  result.body =
      compensate_sums(launch.body, [&](const Stmt &loop) { return convergent.holds_one(loop); });
  result.body = Linearizer(result, who).rewrite(result.body);
  return result;
}

} // namespace heddle::ir
