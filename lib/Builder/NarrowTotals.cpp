#include "Builder/NarrowTotals.h"

#include "Analysis/Ranges.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"

#include <bit>

namespace heddle::detail {
namespace {

using namespace ir;

bool may_wrap(Op op, DType type, Range term, WideInt count) {
  if (op == Op::Add) return !Range{term.low * count, term.high * count}.fits(type);
  auto magnitude = uint64_t(std::max(-term.low, term.high));
  return count > 1 && magnitude > 1 && std::bit_width(magnitude) * count >= bits(type);
}

/// The noted totals that `e` is computed from without a change of type. A mask ends the search,
/// because the low bits are right whether or not a total has wrapped.
std::vector<NarrowTotal *> totals_in(const Call &call, const Expr &e) {
  std::vector<NarrowTotal *> found;
  if (!call.has_builder() || call.draft().narrow_totals.empty()) return found;
  auto &totals = call.draft().narrow_totals;
  std::unordered_set<Expr> seen;
  for (Exprs pending = {e}; !pending.empty();) {
    Expr part = std::move(pending.back());
    pending.pop_back();
    if (part.dtype() != e.dtype() || part.is(Op::And) || !seen.insert(part).second) continue;
    if (auto total = totals.find(part); total != totals.end()) found.push_back(&total->second);
    pending.insert(pending.end(), part.operands().begin(), part.operands().end());
  }
  return found;
}

/// Computes each widened sum in 64 bits too, and requires that the two agree.
class WrapChecker final : public Rewriter {
public:
  explicit WrapChecker(const Draft &draft) {
    for (const auto &[result, total] : draft.narrow_totals) {
      if (!total.is_widened) continue;
      if (total.cell)
        terms_.emplace(total.cell, total.term);
      else
        warp_results_.insert(result);
    }
  }

  bool has_work() const { return !terms_.empty() || !warp_results_.empty(); }

private:
  Expr visit(const Expr &e) override { return e; }

  void visit(const Stmt &stmt) override {
    if (const auto *warp = stmt.as<Warp>(); warp && warp_results_.contains(warp->variable))
      return check(*warp);
    const auto *loop = stmt.as<For>();
    if (loop && !loop->reductions.empty() && terms_.contains(loop->reductions[0].cell))
      return check(*loop);
    if (!stmt.as<Accumulate>()) return Rewriter::visit(stmt);
    // Its combiner may not fail.
    Accumulate accumulate = stmt.get<Accumulate>();
    accumulate.body = rewrite(accumulate.body);
    emit(std::move(accumulate));
  }

  void check(const For &old) {
    const Memory &cell = old.reductions[0].cell;
    Expr term = cast(i64, terms_.at(cell));
    Memory exact = emit_cell("exact", index_constant(0));
    For loop = old;
    loop.reductions.push_back({Op::Add, exact});
    loop.body = build([&] {
      splice(old.body);
      emit(Store{exact, {}, emit_load(exact) + term});
    });
    emit(std::move(loop));
    Expr total = emit_load(cell);
    require_equal(total, emit_load(exact));
  }

  void check(const Warp &warp) {
    Warp exact = warp;
    exact.variable = make_variable("exact", i64);
    exact.value = cast(i64, warp.value);
    emit(warp);
    emit(exact);
    require_equal(warp.variable, exact.variable);
  }

  void require_equal(const Expr &total, const Expr &exact) {
    emit(Require{eq(cast(i64, total), exact),
                 concat("this Reduce::Sum has wrapped in ", total.dtype(),
                        ", the type of its terms, before it was widened; cast the terms to a wider "
                        "type, or cast the result to let it wrap")});
  }

  std::unordered_map<Memory, Expr> terms_; ///< By a loop's cell.
  std::unordered_set<Expr> warp_results_;
};

} // namespace

void note_total(const Call &call, const Expr &result, Combiner combiner, const Expr &term,
                const Expr &count, const Memory &cell) {
  DType type = term.dtype();
  if (!is_integer(type) || bits(type) == 64 || (combiner.op != Op::Add && combiner.op != Op::Mul))
    return;
  Ranges ranges(call.draft().interface);
  if (may_wrap(combiner.op, type, ranges.of(term), ranges.of(count).high))
    call.draft().narrow_totals.emplace(result,
                                       NarrowTotal{call.location(), combiner.op, term, cell});
}

void check_widening(const Call &call, const Expr &e, DType to) {
  for (NarrowTotal *total : totals_in(call, e)) {
    if (total->op != Op::Add || bits(e.dtype()) != 32)
      call.fail("the ", total->op == Op::Add ? "sum" : "product", " at ", total->location,
                " is computed in ", e.dtype(),
                ", the type of its terms, and may wrap before it "
                "converts to ",
                to, "; cast the terms to ", to, ", or write cast(", to,
                ", ...) around the result to let it wrap");
    total->is_widened = true;
  }
}

Expr accept_wrapping(const Call &call, const Expr &e) {
  return totals_in(call, e).empty() ? e : call.let(e);
}

Block with_wraps_checked(const Draft &draft, const Block &block) {
  WrapChecker checker(draft);
  return checker.has_work() ? checker.rewrite(block) : block;
}

} // namespace heddle::detail
