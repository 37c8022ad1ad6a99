#include "Backends/Llvm/Emit/Unit.h"

#include "IR/OpTable.h"
#include "IR/Walk.h"

namespace heddle::codegen {

using namespace ir;

std::unordered_map<Memory, int> choose_mask_widths(const Block &body) {
  auto is_mask = [](Type type) { return type.is_vector() && type.element == boolean; };
  // 0 for a mask that no comparison feeds.
  std::unordered_map<Expr, int> widths;
  ExprWalker measure([&](const Expr &e) {
    if (!is_mask(e.type())) return;
    int &width = widths[e];
    for (const Expr &operand : e.operands())
      if (operand.type().is_vector())
        width = std::max(width, is_mask(operand.type()) ? widths[operand] : bits(operand.dtype()));
  });
  auto width_of = [&](const Expr &mask) {
    measure.visit(mask);
    return widths[mask];
  };

  std::unordered_map<Memory, int> cells;
  walk(body, [&](const Stmt &stmt) {
    if (const auto *let = stmt.as<Let>(); let && is_mask(let->value.type())) {
      widths[let->variable] = width_of(let->value);
    } else if (const auto *store = stmt.as<Store>(); store && is_mask(store->memory.type())) {
      // The last store wins: the first only initialises a loop's mask, and later ones run more
      // often.
      if (int width = width_of(store->value)) cells[store->memory] = width;
    }
  });
  return cells;
}

} // namespace heddle::codegen
