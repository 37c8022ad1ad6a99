#include "Transforms/Spmd/ConvergentOps.h"

#include "IR/Loops.h"
#include "IR/Walk.h"

namespace heddle::ir {

void ConvergentOps::visit(const Block &block) {
  for (const Stmt &stmt : block) {
    if (Effects own = effects(stmt); warps_too_ ? own.convergent : own.barrier)
      holding_.insert(&stmt);
    if (is_jump(stmt)) jumping_.insert(&stmt);
    for_each_block(stmt, [&](const Block &body) {
      visit(body);
      for (const Stmt &inner : body) {
        if (holds_one(inner)) holding_.insert(&stmt);
        if (may_jump(inner) && !is_loop(stmt)) jumping_.insert(&stmt);
      }
    });
  }
}

} // namespace heddle::ir
