#include "Transforms/Gpu/Grids/InexactValues.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <unordered_set>
#include <utility>

namespace heddle::ir {
namespace {

bool opens_device_code(const Stmt &stmt) {
  return is_launch(stmt) || is_loop_with(stmt, independent_kinds);
}

class InexactBinder final : public Rewriter {
public:
  explicit InexactBinder(const Block &body) { collect(body); }
  bool has_work() const { return !wanted_.empty(); }

private:
  void collect(const Block &block) {
    for (const Stmt &stmt : block) {
      auto add_uses = [&](const Stmt &user) {
        for_each_use(user, [&](const Expr &e) { finder_.visit(e); });
      };
      if (stmt.as<Allocate>() || stmt.as<For>() || stmt.as<If>() || is_launch(stmt)) add_uses(stmt);
      for_each_block(stmt, [&](const Block &inner) {
        if (!opens_device_code(stmt)) return collect(inner);
        for (const Stmt &first : inner)
          if (allocates_shared(first)) add_uses(first);
      });
    }
  }

  Expr visit(const Expr &e) override {
    Expr value = rewrite_operands(e);
    return on_host_ && wanted_.contains(e) ? emit_let("inexact", value) : value;
  }

  void visit(const Stmt &stmt) override {
    if (!opens_device_code(stmt)) return Rewriter::visit(stmt);
    for_each_use(stmt, [&](const Expr &e) { rewrite(e); });
    if (is_launch(stmt)) rewrite_shared_extents(stmt.get<Launch>());
    bool outer = std::exchange(on_host_, false);
    Rewriter::visit(stmt);
    on_host_ = outer;
  }

  std::unordered_set<Expr> wanted_;
  ExprWalker finder_{[this](const Expr &e) {
    if (is_operation(e) && !info(e.op()).is_exact()) wanted_.insert(e);
  }};
  bool on_host_ = true;
};

} // namespace

Block bind_inexact_values(const Block &body) {
  InexactBinder binder(body);
  return binder.has_work() ? binder.rewrite(body) : body;
}

} // namespace heddle::ir
