#include "Transforms/Prepare.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Target/Chip.h"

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

int warp_size_of(const Interface &interface, const PassContext &context) {
  const Chip &chip = Chip::of(context.target);
  int wanted = chip.is_gpu() ? chip.warp_size : context.warp_size;
  int settled =
      interface.warp_size ? int(constant_int(interface.warp_size).value_or(wanted)) : wanted;
  if (chip.is_gpu() && settled != wanted)
    fail(interface.location, quote(interface.name), " was lowered for warps of ", settled,
         " lanes, but those of ", context.target.name(), " have ", wanted);
  return settled;
}

bool needs_own_scope(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    return stmt.as<Allocate>() && !is_cell(stmt.get<Allocate>());
  });
}

} // namespace heddle::ir
