// peel-edges: takes the few iterations at the ends of a Vectorize loop, where a clamp, a modulus or
// a test of its variable makes a difference, into a scalar loop. It is index-set splitting.
//
// The lanes of the rest then need no gather and no mask.
//
//   for i in 0..n vectorize              for i in 1..n vectorize: B[i] = A[i - 1]
//     B[i] = A[max(i - 1, 0)]      =>    for i in 0..1: B[i] = A[max(i - 1, 0)]
#include "Analysis/Facts.h"
#include "Analysis/RangeChecks.h"
#include "Analysis/Trips.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// The most iterations that are peeled at each end.
constexpr int64_t max_edge = 8;
/// A loop that cannot be longer than this would lose its aligned groups of lanes for little.
constexpr int64_t short_loop = 256;
constexpr size_t max_limits = 32;

/// Rewrites a body for the iterations between the edges, and finds where those lie.
class Interior final : public Rewriter {
public:
  Interior(const For &loop, Ranges &ranges)
      : loop_(loop), ranges_(ranges), facts_(ranges, Budget::large()), varying_({loop.variable}) {
    varying_.add_bindings_in(loop.body);
    facts_.assume(lt(loop.begin, loop.end));
  }

  /// The interior starts at the greatest of the first, and ends before the least of the second.
  Exprs begins, ends;

private:
  using Rewriter::visit;
  Expr visit(const Expr &given) override {
    Expr e = rewrite_operands(given);
    if (!is_operation(e) || e.operands().size() != 2 || !is_integer(e[0].dtype()) ||
        !varying_.contains(e))
      return e;
    int side = varying_.contains(e[0]) ? 0 : 1;
    const Expr &moving = e[side], &limit = e[1 - side];
    switch (e.op()) {
    case Op::Min: return holds_inside(le(moving, limit)) ? moving : e;
    case Op::Max: return holds_inside(le(limit, moving)) ? moving : e;
    case Op::Lt:
    case Op::Le:
      if (holds_inside(e)) return bool_constant(true);
      return holds_inside(e.is(Op::Lt) ? le(e[1], e[0]) : lt(e[1], e[0])) ? bool_constant(false)
                                                                          : e;
    case Op::Eq:
    case Op::Ne:
      return holds_inside(lt(moving, limit)) || holds_inside(lt(limit, moving))
                 ? bool_constant(e.is(Op::Ne))
                 : e;
    case Op::Rem: return side == 0 ? unwrapped(e) : e;
    default: return e;
    }
  }

  /// `x % m` where a periodic boundary is near only at the ends.
  Expr unwrapped(const Expr &e) {
    for (const Expr &rest : {e[0], e[0] - e[1]}) {
      size_t had_begins = begins.size(), had_ends = ends.size();
      if (holds_inside(le(0, rest)) && holds_inside(lt(rest, e[1])) && is_signed(e.dtype()) &&
          ranges_.of(e[1]).within({0, Range::of(e.dtype()).high / 2}))
        return rest;
      begins.resize(had_begins);
      ends.resize(had_ends);
    }
    return e;
  }

  /// True if the comparison fails only near the loop's ends. It then narrows the interior.
  bool holds_inside(const Expr &comparison) {
    if (!is_operation(comparison) || begins.size() + ends.size() >= max_limits) return false;
    auto check = RangeCheck::of(comparison, loop_.variable, varying_, ranges_);
    if (!check || !check->is_exact) return false;
    Expr begin = check->low ? check->low - check->offset : Expr();
    Expr end = check->high ? check->high - check->offset : Expr();
    if ((begin && !facts_.prove(le(begin, loop_.begin + max_edge))) ||
        (end && !facts_.prove(le(loop_.end - max_edge, end))))
      return false;
    if (begin) begins.push_back(begin);
    if (end) ends.push_back(end);
    return true;
  }

  const For &loop_;
  Ranges &ranges_;
  Facts facts_;
  Dependents varying_;
};

class EdgePeeler final : public Rewriter {
public:
  explicit EdgePeeler(const Function &function) : ranges_(function) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    if (!is_loop_with(stmt, Loop::Vectorize) || !may_peel(stmt.get<For>()))
      return Rewriter::visit(stmt);
    const For &loop = stmt.get<For>();
    Interior interior(loop, ranges_);
    For middle = loop;
    middle.body = interior.rewrite(loop.body);
    if (interior.begins.empty() && interior.ends.empty()) return emit(stmt);

    Expr end = max(loop.begin, loop.end);
    for (const Expr &limit : interior.begins) middle.begin = shallow(max(middle.begin, limit));
    for (const Expr &limit : interior.ends) middle.end = shallow(min(middle.end, limit));
    middle.begin = shallow(min(middle.begin, end));
    middle.end = shallow(max(middle.end, middle.begin));
    emit(middle);

    // One loop serves both edges.
    Expr k = make_variable("edge", i64), variable = make_variable(loop.variable.name(), i64);
    Expr before = min(middle.begin - loop.begin, max_edge), after = min(end - middle.end, max_edge);
    // A float sum of the edges is added to the total once, which keeps it within its error bound.
    Substitution names{{{loop.variable, variable}}};
    std::vector<Reduction> own_totals = loop.reductions;
    for (auto &[op, cell] : own_totals) {
      if (op != Op::Add || !is_float(cell.type().element)) continue;
      Memory part = emit_cell(cell.name(), float_constant(cell.type(), -0.0));
      names.memories.emplace_back(std::exchange(cell, part), part);
    }
    Block body = clone(loop.body, names);
    Expr place = select(lt(k, before), loop.begin + k, middle.end + (k - before));
    body.insert(body.begin(), Stmt(Let{variable, place}, location()));
    emit(For{k, index_constant(0), before + after, index_constant(1), Loop::Serial,
             std::move(own_totals), std::move(body)});
    for (const auto &[total, part] : names.memories)
      emit(Store{total, {}, emit_load(total) + emit_load(part)});
  }

  bool may_peel(const For &loop) {
    constexpr WideInt modest = WideInt(1) << 60;
    auto is_obstacle = [](const Stmt &stmt) {
      return is_loop_with(stmt, independent_kinds) || effects(stmt).convergent ||
             effects(stmt).external;
    };
    return constant_int(loop.step) == 1 && ranges_.of(loop.begin).within({-modest, modest}) &&
           ranges_.of(loop.end).within({-modest, modest}) &&
           ranges_.of(count_trips(loop, ranges_)).high > short_loop &&
           !any_stmt(loop.body, is_obstacle);
  }

  Ranges ranges_;
};

} // namespace

Function peel_edges(const Function &function, PassContext &context) {
  Block body = EdgePeeler(function).rewrite(function.body());
  // Simplifying drops the branches that are now decided.
  return body == function.body() ? function
                                 : simplify({function.interface(), std::move(body)}, context);
}

} // namespace heddle::ir
