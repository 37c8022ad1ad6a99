// Recomputes a vector of widened integers in lanes of 8 or 16 bits.
#pragma once

#include "Backends/Llvm/Emit/Expressions.h"

#include <map>

namespace heddle::codegen {

class NarrowLanes {
public:
  explicit NarrowLanes(ExprEmitter &exprs) : exprs_(exprs) {}

  /// `cast(to, e)`, computed with no vector that is wider than `to`. Absent if there is no such
  /// way.
  ir::Expr as(DType to, const ir::Expr &e);
  /// The same for a condition: its comparisons are at most `width` bits wide.
  ir::Expr condition(int width, const ir::Expr &);
  /// The type of this width that holds all the operands, if there is one.
  std::optional<DType> common_type(int width, std::span<const ir::Expr> operands);

  /// The operands `a` and `b`, if `e` is `|a - b|` in any of its spellings and does not wrap.
  std::optional<std::array<ir::Expr, 2>> absolute_difference(const ir::Expr &e);
  /// `e` without the Lets and the casts that keep its value.
  ir::Expr bare(const ir::Expr &e);
  /// As ExprEmitter::range, but it knows that an absolute difference is not negative.
  ir::Range range(const ir::Expr &);

private:
  ir::Expr compute(DType to, const ir::Expr &);
  ir::Expr compute_condition(int width, const ir::Expr &);
  /// The same operation on operands of that type.
  ir::Expr on_operands(DType, const ir::Expr &operation);
  /// The operands of `e`, if it is this binary op.
  std::optional<std::array<ir::Expr, 2>> operands_of(ir::Op, const ir::Expr &e);
  std::optional<std::array<ir::Expr, 2>> difference_spelled(const ir::Expr &);

  ExprEmitter &exprs_;
  /// By type. Those of a condition are under the unsigned type of its width.
  std::map<DType, std::unordered_map<ir::Expr, ir::Expr>> results_;
  int depth_ = 0;
};

} // namespace heddle::codegen
