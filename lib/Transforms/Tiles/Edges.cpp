#include "Transforms/Tiles/Edges.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Tiles/InnerLoop.h"

#include <unordered_map>

namespace heddle::ir {
namespace {

/// Finds the masks, and the parts of masks, that one test ahead of the operation can settle.
class Guards {
public:
  explicit Guards(const Stmt &operation) {
    const ForEach &each = operation.get<ForEach>();
    for (size_t d = 0; d < each.variables.size(); ++d) counts_[each.variables[d]] = each.extents[d];
    walk({operation}, [&](const Stmt &stmt) {
      for_each_binding(stmt, [&](const Expr &variable) { varying_.insert(variable); });
      std::optional<InnerLoop> loop = InnerLoop::of(stmt);
      bool counts_up = !stmt.as<For>() || constant_int(stmt.get<For>().step) == 1;
      if (loop && counts_up && constant_int(loop->begin) == 0 && !varies(loop->end))
        counts_[loop->variable] = loop->end;
      if (const auto *load = stmt.as<Load>()) visit(load->mask);
      if (const auto *store = stmt.as<Store>()) visit(store->mask);
    });
  }

  Expr all_hold = bool_constant(true);
  Substitution settled;

private:
  void visit(const Expr &mask) {
    if (!mask || is_constant(mask) || !seen_.insert(mask).second) return;
    if (Expr test = varies(mask) ? test_of_range(mask) : mask) {
      all_hold = all_hold & test;
      settled.exprs.emplace_back(mask, bool_constant(true));
    } else if (mask.is(Op::And)) {
      for (const Expr &part : mask.operands()) visit(part);
    }
  }

  /// For `u64(origin + counter) < limit`.
  Expr test_of_range(const Expr &mask) {
    if (!mask.is(Op::Lt) || mask[0].type() != Type(u64) || !mask[0].is(Op::Cast) ||
        mask[0][0].type() != Type(i64) || varies(mask[1]))
      return {};
    const Expr &index = mask[0][0];
    for (const Linear::Term &term : Linear::of(index).terms) {
      auto count = counts_.find(term.atom);
      if (count == counts_.end()) continue;
      Expr origin = Linear::difference(index, term.atom).build(), limit = cast(i64, mask[1]);
      if (!varies(origin))
        return le(0, origin) & le(origin, limit) & le(count->second, limit - origin);
    }
    return {};
  }

  bool varies(const Expr &e) {
    spreader_.visit(e);
    return varying_.contains(e);
  }

  std::unordered_map<Expr, Expr> counts_; ///< Of the variables that count from 0.
  std::unordered_set<Expr> varying_, seen_;
  ExprWalker spreader_{[this](const Expr &e) {
    for (const Expr &operand : e.operands())
      if (varying_.contains(operand)) varying_.insert(e);
  }};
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
