#include "Builder/NarrowTotals.h"

#include "Analysis/Ranges.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"

#include <bit>

namespace heddle::detail {
namespace {

using namespace ir;

const char *name_of(Op op) { return op == Op::Add ? "sum" : "product"; }

bool may_wrap(Op op, DType type, Range term, WideInt count) {
  if (op == Op::Add) return !Range{term.low * count, term.high * count}.fits(type);
  auto magnitude = uint64_t(std::max(-term.low, term.high));
  return count > 1 && magnitude > 1 && std::bit_width(magnitude) * count >= bits(type);
}

/// True for the operations that make a checksum or a bucket of a total, which is meant to wrap.
bool takes_as_bits(const Expr &e) {
  return e.is(Op::And) || e.is(Op::Xor) || e.is(Op::Rem) || e.is(Op::FloorMod) || e.is(Op::Rotl) ||
         e.is(Op::Rotr);
}

/// The noted totals that `e` is computed from without a change of type.
std::vector<NarrowTotal *> totals_in(const Call &call, const Expr &e) {
  std::vector<NarrowTotal *> found;
  if (!is_integer(e.dtype()) || !call.has_builder() || call.state().narrow_totals.empty())
    return found;
  auto &totals = call.state().narrow_totals;
  std::unordered_set<Expr> seen;
  for (Exprs pending = {e}; !pending.empty();) {
    Expr part = std::move(pending.back());
    pending.pop_back();
    if (part.dtype() != e.dtype() || takes_as_bits(part) || !seen.insert(part).second) continue;
    if (auto total = totals.find(part); total != totals.end()) found.push_back(&total->second);
    pending.insert(pending.end(), part.operands().begin(), part.operands().end());
    auto [first, last] = call.state().total_sources.equal_range(part);
    for (auto source = first; source != last; ++source) pending.push_back(source->second);
  }
  return found;
}

/// Computes each widened total a second time, in 64 bits, and requires that the two agree.
class WrapChecker final : public Rewriter {
public:
  explicit WrapChecker(const BuilderState &state) {
    for (const auto &[result, total] : state.narrow_totals) {
      if (!total.is_widened) continue;
      if (total.cell)
        terms_.emplace(total.cell, total.term);
      else
        warp_results_.insert(result);
    }
  }

  bool has_work() const { return !terms_.empty() || !warp_results_.empty(); }

private:
  void visit(const Stmt &stmt) override {
    if (const auto *warp = stmt.as<Warp>(); warp && warp_results_.contains(warp->variable))
      return check(*warp);
    const auto *loop = stmt.as<For>();
    if (loop && !loop->reductions.empty() && terms_.contains(loop->reductions[0].cell))
      return check(*loop);
    if (!stmt.as<Accumulate>()) return Rewriter::visit(stmt);
    // A combiner must be pure, so checks go only into the body.
    Accumulate accumulate = stmt.get<Accumulate>();
    accumulate.body = rewrite(accumulate.body);
    emit(std::move(accumulate));
  }

  /// A product could wrap in an i64 too. An f64 is exact for any product that fits 32 bits.
  static DType wide_type(Op op) { return op == Op::Add ? i64 : f64; }

  void check(const For &old) {
    const Reduction &reduction = old.reductions[0];
    DType type = wide_type(reduction.op);
    Memory exact = emit_cell("exact", make_constant(type, identity_of(reduction.op, type)));
    For loop = old;
    loop.reductions.push_back({reduction.op, exact});
    loop.body = build([&] {
      splice(old.body);
      Expr term = cast(type, terms_.at(reduction.cell));
      emit(Store{exact, {}, fold(reduction.op, {emit_load(exact), term})});
    });
    emit(std::move(loop));
    Expr total = emit_load(reduction.cell);
    require_equal(reduction.op, total, emit_load(exact));
  }

  void check(const Warp &warp) {
    Warp exact = warp;
    exact.value = cast(wide_type(warp.combiner), warp.value);
    exact.variable = make_variable("exact", exact.value.type());
    emit(warp);
    emit(exact);
    require_equal(warp.combiner, warp.variable, exact.variable);
  }

  /// A NaN passes: it comes from an infinite f64 product times 0, where the total of 0 is right.
  void require_equal(Op op, const Expr &total, const Expr &exact) {
    emit(Require{eq(cast(exact.dtype(), total), exact) | ne(exact, exact),
                 concat("this ", name_of(op), " has wrapped in ", total.dtype(),
                        ", the type of its terms, before it was widened; cast the terms to a wider "
                        "type, or cast the result to let it wrap")});
  }

  std::unordered_map<Memory, Expr> terms_; ///< Keyed by the loop's cell.
  std::unordered_set<Expr> warp_results_;
};

} // namespace

void note_total(const Call &call, const Expr &result, Combiner combiner, const Expr &term,
                const Expr &count, const Memory &cell) {
  DType type = term.dtype();
  pass_totals_on(call, term, result);
  if (!is_integer(type) || bits(type) == 64 || (combiner.op != Op::Add && combiner.op != Op::Mul))
    return;
  Ranges ranges(call.state().interface);
  if (may_wrap(combiner.op, type, ranges.of(term), ranges.of(count).high))
    call.state().narrow_totals.emplace(result,
                                       NarrowTotal{call.location(), combiner.op, term, cell});
}

void pass_totals_on(const Call &call, const Expr &source, const Expr &result) {
  if (!totals_in(call, source).empty()) call.state().total_sources.emplace(result, source);
}

void check_widening(const Call &call, const Expr &e, DType to) {
  for (NarrowTotal *total : totals_in(call, e)) {
    if (bits(e.dtype()) < 32)
      call.fail("the ", name_of(total->op), " at ", total->location, " is computed in ", e.dtype(),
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

Block with_wraps_checked(const BuilderState &state, const Block &block) {
  WrapChecker checker(state);
  return checker.has_work() ? checker.rewrite(block) : block;
}

} // namespace heddle::detail
