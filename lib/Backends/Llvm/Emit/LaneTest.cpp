#include "Backends/Llvm/Emit/LaneTest.h"

#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

Expr first_lanes(const Expr &count) { return (1 << cast(u64, count)) - 1; }

} // namespace

/// True for a bounds check of neighbouring elements, perhaps under a mask. It needs no vector of
/// 64-bit indices, since the lanes that pass form one run.
bool LaneTest::compares_ramp(const Expr &condition) {
  if (condition.is(Op::Or)) return compares_ramp(condition[0]) || compares_ramp(condition[1]);
  return condition.is(Op::Lt) && condition[0].dtype() == u64 && condition[0].is(Op::Ramp) &&
         constant_int(condition[0][1]) == 1 && condition[1].is(Op::Broadcast) &&
         exprs_.range(condition[1]).fits(i64);
}

Expr LaneTest::lanes_where(const Expr &condition) {
  if (!compares_ramp(condition)) return exprs_.name(b_.lane_bits(exprs_.value(condition)), u64);
  if (condition.is(Op::Or)) {
    Expr left = lanes_where(condition[0]);
    return left | lanes_where(condition[1]);
  }
  int lanes = condition.lanes();
  Expr first = max(cast(i64, condition[0][0]), -lanes);
  Expr end = max(fold(Op::SaturatingSub, {cast(i64, condition[1][0]), first}), 0);
  return first_lanes(min(end, lanes)) & ~first_lanes(-min(first, 0));
}

llvm::Value *LaneTest::all_pass() {
  if (compares_ramp(condition_))
    return exprs_.scalar(
        eq(lanes_where(condition_), first_lanes(index_constant(condition_.lanes()))));
  return exprs_.scalar(reduce_lanes(Op::And, condition_));
}

Expr LaneTest::first_failure() {
  if (!condition_.type().is_vector()) return index_constant(0);
  return cast(i64, fold(Op::Ctz, {~lanes_where(condition_)}));
}

llvm::Value *LaneTest::value_in(const Expr &e, const Expr &lane) {
  if (!e.type().is_vector()) return exprs_.scalar(e);
  if (e.is(Op::Broadcast)) return exprs_.scalar(e[0]);
  if (e.is(Op::Ramp)) return exprs_.scalar(e[0] + e[1] * cast(e.dtype(), lane));
  if (e.is(Op::Cast) && is_integer(e[0].dtype()))
    return exprs_.scalar(cast(e.dtype(), exprs_.name(value_in(e[0], lane), e[0].dtype())));
  llvm::Type *type = b_.type_of(e.dtype());
  llvm::Value *lanes = b_.spill(exprs_.value(e));
  return b_.CreateLoad(type, b_.CreateGEP(type, lanes, exprs_.scalar(lane)));
}

} // namespace heddle::codegen
