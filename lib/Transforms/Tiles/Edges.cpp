#include "Transforms/Tiles/Edges.h"

#include "Analysis/RangeChecks.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Tiles/InnerLoop.h"

namespace heddle::ir {
namespace {

/// Finds the masks, and the parts of masks, that one test ahead of the operation can settle.
class Guards {
public:
  explicit Guards(const Stmt &operation) {
    const ForEach &each = operation.get<ForEach>();
    for (size_t d = 0; d < each.variables.size(); ++d)
      counters_.emplace_back(each.variables[d], each.extents[d]);
    walk({operation}, [&](const Stmt &stmt) {
      varying_.add_bindings(stmt);
      std::optional<InnerLoop> loop = InnerLoop::of(stmt);
      bool counts_up = !stmt.as<For>() || constant_int(stmt.get<For>().step) == 1;
      if (loop && counts_up && constant_int(loop->begin) == 0 && !varying_.contains(loop->end))
        counters_.emplace_back(loop->variable, loop->end);
      for_each_access(stmt, [&](const Access &access) { visit(access.mask); });
    });
  }

  Expr all_hold = bool_constant(true);
  Substitution settled;

private:
  void visit(const Expr &mask) {
    if (!mask || is_constant(mask) || !seen_.insert(mask).second) return;
    if (Expr test = test_ahead(mask)) {
      all_hold = all_hold & test;
      settled.exprs.emplace_back(mask, bool_constant(true));
    } else if (mask.is(Op::And)) {
      for (const Expr &part : mask.operands()) visit(part);
    }
  }

  /// A test that the mask is true in every iteration. Absent if there is none.
  Expr test_ahead(const Expr &mask) {
    if (!varying_.contains(mask)) return mask;
    for (const auto &[counter, count] : counters_)
      if (auto check = RangeCheck::of(mask, counter, varying_, ranges_))
        return check->passes_up_to(count);
    return {};
  }

  /// The variables that count from 0, each with its number of iterations.
  std::vector<std::pair<Expr, Expr>> counters_;
  Dependents varying_;
  std::unordered_set<Expr> seen_;
  Ranges ranges_{Interface()};
};

class EdgeSplitter final : public Rewriter {
  void visit(const Stmt &stmt) override {
    if (!stmt.as<ForEach>()) return Rewriter::visit(stmt);
    Guards guards(stmt);
    if (guards.settled.exprs.empty() || constant_int(guards.all_hold) == 0 ||
        guards.all_hold.depth() > bind_depth)
      return emit(stmt);
    emit(If{fold(Op::Likely, {guards.all_hold}), clone({stmt}, guards.settled), {stmt}});
  }
};

} // namespace

Block split_off_edges(const Block &block) { return EdgeSplitter().rewrite(block); }

} // namespace heddle::ir
