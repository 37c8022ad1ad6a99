#include "Transforms/Prepare.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/Walk.h"

namespace heddle::ir {

Function with_fusion_settled(const Function &function, PassContext &context) {
  if (function.interface()->lowered) return function;
  bool has_product = false;
  ExprWalker([&](const Expr &e) {
    // The other two may simplify to a product.
    has_product |= is_float(e.dtype()) && (e.is(Op::Mul) || e.is(Op::Div) || e.is(Op::Fma));
  }).visit(function.body());
  return has_product ? lower_intrin(function, context) : function;
}

bool needs_own_scope(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    return stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>());
  });
}

} // namespace heddle::ir
