#include "Transforms/Scalar/BindShared.h"

#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>
#include <deque>

namespace heddle::ir {
namespace {

constexpr size_t max_copied_operations = 128;
constexpr int max_copies = 3;

bool has_too_many(const Expr &e, std::unordered_set<const void *> &seen) {
  if (!is_operation(e) || !seen.insert(e.get()).second) return false;
  return seen.size() > max_copied_operations ||
         std::ranges::any_of(e.operands(), [&](const Expr &x) { return has_too_many(x, seen); });
}

/// Finds the expressions that several blocks use, and the place from which all of those see them.
class SharingSurvey {
public:
  explicit SharingSurvey(const Block &body) { visit(body, nullptr, nullptr); }

  /// What to bind before each statement, operands first.
  std::unordered_map<const Stmt *, Exprs> bindings() {
    std::ranges::sort(shared_, {}, &Expr::depth);
    std::unordered_map<const Stmt *, Exprs> before;
    for (const Expr &e : shared_)
      if (const Uses &uses = uses_.at(e); uses.first && is_bulky(e))
        before[uses.first->stmt].push_back(e);
    return before;
  }

private:
  /// A statement, and those around it.
  struct Place {
    const Stmt *stmt;
    const Block *block;
    const Place *outer;
    const Stmt *launch;
    int depth;
  };

  struct Uses {
    /// The first statement that holds a use, in the innermost block that holds them all. Null if
    /// they lie on both sides of a launch, where an inexact function may round differently.
    const Place *first;
    const Block *latest;
    int blocks = 1;
  };

  void visit(const Block &block, const Place *outer, const Stmt *launch) {
    for (const Stmt &stmt : block) {
      const Place &here =
          places_.emplace_back(Place{&stmt, &block, outer, launch, outer ? outer->depth + 1 : 0});
      for_each_use(stmt, [&](const Expr &e) { visit(e, here); });
      for_each_block(stmt, [&](const Block &inner) {
        visit(inner, &here, stmt.as<Launch>() ? &stmt : launch);
      });
    }
  }

  void visit(const Expr &e, const Place &here) {
    if (!is_operation(e)) return;
    auto [found, is_new] = uses_.try_emplace(e, Uses{&here, here.block});
    if (is_new) {
      for (const Expr &operand : e.operands()) visit(operand, here);
      return;
    }
    Uses &uses = found->second;
    if (std::exchange(uses.latest, here.block) == here.block || !uses.first) return;
    if (++uses.blocks == max_copies + 1) shared_.push_back(e);
    uses.first = uses.first->launch == here.launch ? around(uses.first, &here) : nullptr;
  }

  /// The statement that holds `first`, in the innermost block that holds both.
  static const Place *around(const Place *first, const Place *other) {
    while (first->block != other->block)
      if (first->depth > other->depth)
        first = first->outer;
      else
        other = other->outer;
    return first;
  }

  std::deque<Place> places_;
  std::unordered_map<Expr, Uses> uses_;
  Exprs shared_;
};

class SharedBinder final : public Rewriter {
public:
  explicit SharedBinder(std::unordered_map<const Stmt *, Exprs> before)
      : before_(std::move(before)) {}

private:
  using Rewriter::visit;

  void visit(const Stmt &stmt) override {
    if (auto found = before_.find(&stmt); found != before_.end())
      for (const Expr &e : found->second) replace(e, emit_let("shared", rewrite(e)));
    Rewriter::visit(stmt);
  }

  std::unordered_map<const Stmt *, Exprs> before_;
};

} // namespace

bool is_bulky(const Expr &e) {
  // No operation has more than three operands.
  constexpr int least_depth = 5;
  std::unordered_set<const void *> seen;
  return e.depth() >= least_depth && has_too_many(e, seen);
}

Function bind_shared_expressions(const Function &function) {
  auto before = SharingSurvey(function.body()).bindings();
  return before.empty() ? function : SharedBinder(std::move(before)).rewrite(function);
}

} // namespace heddle::ir
