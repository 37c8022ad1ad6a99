// trim-loops: turns a guard on a loop's variable into the loop's bounds.
//
// It finds most after simplify. It leaves alone the loops inside SIMD lanes, whose
// bounds would then differ from lane to lane.
//
//   for t in 0..256 { if t < half { ... } }   =>   for t in 0..min(256, half) { ... }
#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// Sums of a few numbers this small do not wrap.
constexpr int64_t modest = int64_t(1) << 60;

const If *guard_of(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  if (!loop || constant_int(loop->step) != 1 || loop->body.size() != 1) return nullptr;
  // A later start would move the runs of a serial sum, and so change how it rounds.
  if (has_long_sum(stmt) && !is_independent(loop->kind)) return nullptr;
  const auto *guard = loop->body[0].as<If>();
  return guard && guard->else_body.empty() ? guard : nullptr;
}

bool uses(const Expr &e, const Expr &variable) {
  bool found = false;
  ExprWalker([&](const Expr &part) { found |= part == variable; }).visit(e);
  return found;
}

class Trimmer final : public Rewriter {
public:
  explicit Trimmer(const Function &function) : ranges_(function) {}

private:
  void visit(const Stmt &stmt) override {
    // In a launch, threads would start the loop at different iterations, out of lockstep.
    if (stmt.as<Launch>()) return emit(stmt);
    if (!stmt.as<For>()) return Rewriter::visit(stmt);
    For loop = stmt.get<For>();
    if (const If *guard = guard_of(stmt); guard && is_modest(ranges_.of(loop.variable))) {
      Expr rest = absorb(guard->condition, loop, 4);
      loop.body = rest ? Block{Stmt(If{rest, guard->then_body}, loop.body[0].location())}
                       : guard->then_body;
    }
    // One iteration needs no lanes.
    if (range_of_difference(loop.end, loop.begin, ranges_).high <= 1 &&
        constant_int(loop.step) == 1 && loop.reductions.empty())
      loop.kind = without(loop.kind, Loop::Vectorize);
    if (!takes_lanes(loop)) loop.body = rewrite(loop.body);
    emit(std::move(loop));
  }

  /// Narrows the loop by what it can of the condition, and gives the rest, if any.
  Expr absorb(const Expr &condition, For &loop, int reach) {
    if (condition.is(Op::Likely)) {
      Expr rest = absorb(condition[0], loop, reach);
      return rest ? fold(Op::Likely, {rest}) : rest;
    }
    if (condition.is(Op::And) && reach > 0) {
      Expr left = absorb(condition[0], loop, reach - 1);
      return both(left, absorb(condition[1], loop, reach - 1));
    }
    if (!condition.is(Op::Lt) && !condition.is(Op::Le) && !condition.is(Op::Eq)) return condition;
    for (int side : {0, 1}) {
      Expr offset = offset_from(loop.variable, condition[side]);
      if (!offset || uses(condition[1 - side], loop.variable)) continue;
      // The value of the variable at which the two sides are equal.
      Expr equal = clamped_index(condition[1 - side]) - offset;
      int strict = condition.is(Op::Lt);
      if (side == 0 || condition.is(Op::Eq))
        loop.end = shallow(min(loop.end, equal + (1 - strict)));
      if (side == 1 || condition.is(Op::Eq)) loop.begin = shallow(max(loop.begin, equal + strict));
      return {};
    }
    return condition;
  }

  /// What `e` adds to the variable, if that is modest and the same in all iterations.
  Expr offset_from(const Expr &variable, const Expr &e) {
    Expr index = as_index(e);
    if (!index) return {};
    Linear offset = Linear::difference(index, variable);
    for (const Linear::Term &term : offset.terms)
      if (uses(term.atom, variable)) return {};
    std::optional<Range> range = offset.exact_range(ranges_);
    return range && is_modest(*range) ? offset.build() : Expr();
  }

  /// The same number as a sum of i64s. Absent if a narrower sum may have wrapped.
  Expr as_index(const Expr &e) {
    if (e.type() == Type(i64)) return e;
    if (e.type().is_vector() || !is_integer(e.dtype())) return {};
    Linear sum = Linear::of(e);
    std::optional<Range> range = sum.exact_range(ranges_);
    if (!range || !range->fits(e.dtype()) || !range->fits(i64)) return {};
    sum.type = i64;
    for (auto &[atom, coefficient] : sum.terms) {
      bool only_narrows = atom.is(Op::Cast) && atom[0].type() == Type(i64) &&
                          ranges_.of(atom[0]).fits(atom.dtype());
      atom = only_narrows ? Expr(atom[0]) : cast(i64, atom);
    }
    return sum.build();
  }

  /// An i64 that compares with modest numbers as this integer does.
  static Expr clamped_index(const Expr &e) {
    if (bits(e.dtype()) < 64) return cast(i64, e);
    return max(cast(i64, min(e, 4 * modest)), -4 * modest);
  }

  static bool is_modest(Range range) { return range.within({-modest, modest}); }

  Ranges ranges_;
};

} // namespace

Function trim_loops(const Function &function, PassContext &) {
  if (!any_stmt(function.body(), guard_of)) return function;
  return Trimmer(function).rewrite(function);
}

} // namespace heddle::ir
