#include "Transforms/Bounds/Guards.h"

#include "IR/BoundsChecks.h"
#include "IR/Dependents.h"
#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {
namespace {

constexpr size_t max_guard_conditions = 16;

bool is_guarded_check(const Stmt &stmt) {
  const auto *branch = stmt.as<If>();
  return branch && is_unlikely(branch->condition) && branch->else_body.empty() &&
         only_checks_bounds(stmt);
}

/// Drops the guarded checks, or else their guards.
class GuardSettler final : public Rewriter {
public:
  GuardSettler(const std::unordered_set<const Stmt *> &checks, bool keeps_checks)
      : checks_(checks), keeps_checks_(keeps_checks) {}

  Stmt settle(const Stmt &nest) {
    return build([&] { splice(nest); }).back();
  }

private:
  void visit(const Stmt &stmt) override {
    if (!checks_.contains(&stmt)) return Rewriter::visit(stmt);
    if (keeps_checks_) emit(stmt.get<If>().then_body);
  }

  const std::unordered_set<const Stmt *> &checks_;
  bool keeps_checks_;
};

} // namespace

InvariantGuards::InvariantGuards(const Stmt &nest) : nest_(nest) {
  Dependents inside;
  inside.add_bindings(nest);
  for_each_block(nest, [&](const Block &body) {
    walk(body, [&](const Stmt &stmt) {
      inside.add_bindings(stmt);
      if (!is_guarded_check(stmt)) return;
      const Expr &passes = stmt.get<If>().condition[0][0];
      bool is_new = std::ranges::count(conditions_, passes) == 0;
      if (inside.contains(passes) || (is_new && conditions_.size() == max_guard_conditions)) return;
      if (is_new) conditions_.push_back(passes);
      checks_.insert(&stmt);
    });
  });
}

Stmt InvariantGuards::without_checks() const {
  return checks_.empty() ? nest_ : GuardSettler(checks_, false).settle(nest_);
}

Stmt InvariantGuards::with_checks() const {
  // Of several conditions, it is not known which has failed.
  return conditions_.size() == 1 ? GuardSettler(checks_, true).settle(nest_) : nest_;
}

} // namespace heddle::ir
