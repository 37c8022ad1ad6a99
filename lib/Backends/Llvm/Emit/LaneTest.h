// The condition of a Require, which may have lanes. The code that finds the failing lane never runs
// in a right call, so it is made short, to compile quickly.
#pragma once

#include "Backends/Llvm/Emit/Expressions.h"

namespace heddle::codegen {

class LaneTest {
public:
  LaneTest(PartBuilder &builder, ExprEmitter &exprs, const ir::Expr &condition)
      : b_(builder), exprs_(exprs), condition_(condition) {}

  /// An i1.
  llvm::Value *all_pass();
  /// The number of the first lane that fails, as an i64. One must.
  ir::Expr first_failure();
  /// The scalar in one lane of an integer.
  llvm::Value *value_in(const ir::Expr &, const ir::Expr &lane);

private:
  /// A u64 with a bit for each lane in which the condition holds.
  ir::Expr lanes_where(const ir::Expr &condition);
  bool compares_ramp(const ir::Expr &condition);

  PartBuilder &b_;
  ExprEmitter &exprs_;
  const ir::Expr &condition_;
};

} // namespace heddle::codegen
