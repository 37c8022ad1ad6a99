// amortize-checks: unrolls the tightest scalar loops that still hold a bounds check. In those, one
// more branch an iteration would cost up to a third of the speed.
//
// A counted loop runs two iterations at a time, and so saves a branch of its own. A scan, whose
// indices move with cursors, runs four steps after one test:
//
//   loop {                              loop {
//     require at < n else ...             if likely(at + 3 < n)
//     if text[at] == 10: break    =>        four times: if text[at] == 10: break; at += 1
//     at += 1                             else
//   }                                       the body as it was
//                                       }
#include "Analysis/Cost.h"
#include "Analysis/Linear.h"
#include "Analysis/RangeChecks.h"
#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/Cursors.h"
#include "Transforms/Pass.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

/// In cycles. In a longer body a check costs about a tenth or less.
constexpr int64_t max_tight_cost = 10;
constexpr int steps_per_test = 4;

bool is_tight(const Block &body) {
  auto is_bulky = [](const Stmt &stmt) {
    return is_loop(stmt) || stmt.as<Continue>() || effects(stmt).convergent ||
           (stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>()));
  };
  if (std::ranges::none_of(body, is_bounds_check) || any_stmt(body, is_bulky) ||
      cost_of(body) > max_tight_cost)
    return false;
  bool has_vectors = false;
  ExprWalker([&](const Expr &e) { has_vectors |= e.type().is_vector(); }).visit(body);
  return !has_vectors;
}

class CheckAmortizer final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>() || is_loop_with(stmt, independent_kinds) || only_checks_bounds(stmt))
      return emit(stmt);
    if (const auto *loop = stmt.as<For>(); loop && is_tight(loop->body) && run_in_pairs(*loop))
      return;
    if (const auto *loop = stmt.as<While>(); loop && is_tight(loop->body) && test_ahead(stmt))
      return;
    if (const auto *allocate = stmt.as<Allocate>(); allocate && is_cell(*allocate))
      cells_.insert(allocate->memory);
    if (in_loop_ || is_loop(stmt)) varying_.add_bindings(stmt);
    bool was_in_loop = std::exchange(in_loop_, in_loop_ || is_loop(stmt));
    Rewriter::visit(stmt);
    in_loop_ = was_in_loop;
  }

  bool run_in_pairs(const For &loop) {
    // If the count differs from one run to the next, the test for an odd one is mispredicted.
    if (varying_.contains_any({loop.begin, loop.end, loop.step}) || jumps_in(loop.body).any() ||
        !float_sums(loop.reductions).empty())
      return false;
    auto emit_iteration = [&](const Expr &number) {
      emit(clone(loop.body, {.exprs = {{loop.variable, loop.begin + number * loop.step}}}));
    };
    Expr trips = emit_let("trips", trip_count(loop.begin, loop.end, loop.step));
    Expr pairs = cast(i64, trips >> 1), pair = make_variable(loop.variable.name(), i64);
    emit(For{pair, index_constant(0), pairs, index_constant(1), Loop::Serial, {}, build([&] {
               emit_iteration(pair * 2);
               emit_iteration(pair * 2 + 1);
             })});
    emit(If{ne(trips & 1, 0), build([&] { emit_iteration(pairs * 2); })});
    return true;
  }

  bool test_ahead(const Stmt &loop) {
    const Block &body = loop.get<While>().body;
    std::vector<Cursor> cursors = cursors_of(loop);
    // Another thread could change any memory but a cell between the test and the steps.
    std::erase_if(cursors, [&](const Cursor &cursor) {
      return !cells_.contains(cursor.load->memory) || !is_constant(cursor.step);
    });
    Dependents inside;
    inside.add_bindings_in(body);
    Expr all_pass;
    Block unchecked;
    for (const Stmt &stmt : body) {
      Expr test;
      if (is_bounds_check(stmt))
        for (const Cursor &cursor : cursors)
          test = both(test, test_of_steps(stmt.get<Require>().condition, cursor, inside));
      all_pass = both(all_pass, test);
      auto is_own_load = [&](const Cursor &cursor) { return cursor.load == stmt.as<Load>(); };
      if (!test && std::ranges::none_of(cursors, is_own_load)) unchecked.push_back(stmt);
    }
    if (!all_pass) return false;

    Block steps;
    for (int i = 0; i < steps_per_test; ++i) {
      // Offsets from the first step fold into addresses, as a chain of additions would not.
      Substitution moved;
      for (const auto &[load, step] : cursors)
        moved.exprs.emplace_back(load->variable, load->variable + step * i);
      std::ranges::copy(clone(unchecked, moved), std::back_inserter(steps));
    }
    emit(While{build([&] {
      for (const Cursor &cursor : cursors) emit(*cursor.load);
      emit(If{fold(Op::Likely, {all_pass}), std::move(steps), clone(body)});
    })});
    return true;
  }

  /// A test that a check passes in this iteration and the next few. Absent if there is none.
  static Expr test_of_steps(const Expr &check, const Cursor &cursor, const Dependents &inside) {
    if (!check.is(Op::Lt) || check[0].dtype() != u64 || inside.contains(check[1])) return {};
    const Expr &at = cursor.load->variable, &index = check[0].is(Op::Cast) ? check[0][0] : check[0];
    if (index.type() != at.type()) return {};
    auto moves = [&](const Linear::Term &term) { return inside.contains(term.atom); };
    if (std::ranges::any_of(Linear::difference(index, at).terms, moves)) return {};
    // Below this limit the steps do not wrap in the cursor's type either.
    Expr limit = min(check[1], make_constant(u64, highest_bits(at.dtype())));
    return run_is_below(check[0], Linear::of(cursor.step).constant, steps_per_test, limit);
  }

  std::unordered_set<Memory> cells_;
  bool in_loop_ = false;
  Dependents varying_; ///< What the loops around the statement bind.
};

} // namespace

Function amortize_checks(const Function &function, PassContext &) {
  Block body = CheckAmortizer().rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
