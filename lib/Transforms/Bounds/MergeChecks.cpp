// merge-checks: makes one comparison of a while loop's own test and a bounds check.
//
// An author tests one end of an array, as in `at < n` or `node >= 0`. The check tests both, and so
// it can stand in for that test. Only the way out of the loop then asks which of the two failed.
//
//   loop {                                loop {
//     if at >= n: break                     if u64(at) >= n
//     require u64(at) < n else ...    =>      require at >= n else ...; break
//     load c = text[at]                     load c = text[at]
//   }                                     }
#include "Analysis/Facts.h"
#include "Analysis/RangeChecks.h"
#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "Transforms/Pass.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// How far after a test its check may stand.
constexpr size_t max_statements_between = 16;

/// True if the statement always completes or fails a bounds check, and the application cannot tell
/// whether it ran before such a failure.
bool is_silent(const Stmt &stmt) {
  return stmt.as<Let>() || stmt.as<Load>() || stmt.as<Store>() || is_bounds_check(stmt);
}

/// The same check, with an i32 index compared as it is. LLVM rotates a loop only if its test is as
/// short as the author's was.
Expr at_own_width(const Expr &check, Ranges &ranges) {
  if (!check.is(Op::Lt) || !check[0].is(Op::Cast) || check[0].dtype() != u64 ||
      check[0][0].dtype() != i32 || !ranges.of(check[1]).fits(i64))
    return check;
  return narrow_index_is_below(check[0][0], check[1]);
}

class CheckMerger final : public Rewriter {
public:
  explicit CheckMerger(const Function &function) : ranges_(*function.interface()) {}

private:
  void visit(const Stmt &stmt) override {
    const auto *loop = stmt.as<While>();
    if (!loop) return Rewriter::visit(stmt);
    Block body = rewrite(loop->body);
    merge_into_exits(body);
    emit(with_blocks(stmt, {std::move(body)}));
  }

  /// Works on the branches that make up the loop's condition: those up to its first exit.
  void merge_into_exits(Block &body) {
    auto is_exit = [](const Stmt &stmt) {
      const auto *branch = stmt.as<If>();
      return branch && branch->else_body.empty() && ends_in_jump(branch->then_body) &&
             branch->then_body.back().as<Break>();
    };
    size_t exit = std::ranges::find_if(body, is_exit) - body.begin();
    if (exit == body.size()) return;
    for (size_t i = 0; i <= exit; ++i) {
      if (!body[i].as<If>()) continue;
      If branch = body[i].get<If>();
      // A branch before the exit is the first half of a short-circuit condition.
      bool merged = i == exit
                        ? merge(branch.condition, false, body, i + 1, branch.then_body)
                        : merge(branch.condition, true, branch.then_body, 0, branch.else_body);
      if (merged) body[i] = Stmt(std::move(branch), body[i].location());
    }
  }

  /// Control goes to `guarded[first]` if the condition has the value `truth`, and else to `other`.
  bool merge(Expr &condition, bool truth, Block &guarded, size_t first, Block &other) {
    bool merged = false;
    Dependents later;
    for (size_t i = first;
         i < std::min(guarded.size(), first + max_statements_between) && is_silent(guarded[i]);) {
      Expr stronger;
      if (const auto *check = guarded[i].as<Require>(); check && !check->is_deferred &&
                                                        !check->condition.type().is_vector() &&
                                                        !later.are_used_by(guarded[i])) {
        Facts::Scope scope(facts_);
        facts_.assume(check->condition);
        stronger = strengthened(condition, truth, at_own_width(check->condition, ranges_));
      }
      if (!stronger) {
        later.add_bindings(guarded[i++]);
        continue;
      }
      Require moved = guarded[i].get<Require>();
      moved.condition = truth ? ~condition : condition;
      other.insert(other.begin(), Stmt(std::move(moved), guarded[i].location()));
      guarded.erase(guarded.begin() + std::ptrdiff_t(i));
      condition = stronger;
      merged = true;
    }
    return merged;
  }

  /// The condition with `check` in place of a conjunct that it implies. Absent if there is none.
  Expr strengthened(const Expr &condition, bool truth, const Expr &check, int reach = 4) {
    bool negates = condition.is(Op::Not);
    if (condition.is(Op::Lt) || condition.is(Op::Le))
      return !facts_.prove(condition, truth) ? Expr() : truth ? check : ~check;
    if (reach == 0 || !fixes_operands(condition, truth)) return {};
    Exprs operands = condition.operands();
    for (Expr &operand : operands)
      if (Expr stronger = strengthened(operand, truth != negates, check, reach - 1)) {
        operand = stronger;
        return refold(condition, std::move(operands));
      }
    return {};
  }

  Ranges ranges_;
  Facts facts_{ranges_, Budget::large()};
};

} // namespace

Function merge_checks(const Function &function, PassContext &) {
  Block body = CheckMerger(function).rewrite(function.body());
  return body == function.body() ? function : Function(function.interface(), std::move(body));
}

} // namespace heddle::ir
