// Making nodes exactly as asked, and telling them apart. Fold.h has the constructors that passes
// use.
#pragma once

#include "IR/Nodes.h"
#include "Support/Scalars.h"

namespace heddle::ir {

/// Whoever makes an expression deeper than this binds it with a Let.
inline constexpr int bind_depth = 48;
/// No valid expression is deeper, so walks may recurse. The gap leaves room for what one pass adds.
inline constexpr int max_depth = 256;

Expr make_constant(DType, Bits);
Expr make_variable(std::string name, Type);
/// Checks nothing and folds nothing.
Expr make_operation(Op, Type, Exprs operands);
Memory make_memory(std::string name, Type, int rank);

inline bool is_constant(const Expr &e) { return e.kind() == ExprKind::Constant; }
inline bool is_variable(const Expr &e) { return e.kind() == ExprKind::Variable; }
inline bool is_operation(const Expr &e) { return e.kind() == ExprKind::Operation; }
/// True for a condition that is hinted to be false.
inline bool is_unlikely(const Expr &e) { return e.is(Op::Not) && e[0].is(Op::Likely); }
/// True if knowing that the condition is `truth` gives each of its operands that value too, or the
/// opposite one under a Not.
inline bool fixes_operands(const Expr &condition, bool truth) {
  return condition.is(Op::Not) || condition.is(Op::Likely) ||
         condition.is(truth ? Op::And : Op::Or);
}

/// The value of a constant, or of a broadcast of one.
std::optional<Bits> constant_bits(const Expr &);
/// The same for integers and booleans only. A u64 past 2^63 reads as negative.
std::optional<int64_t> constant_int(const Expr &);
inline bool is_unit(std::optional<int64_t> step) { return step == 1 || step == -1; }

/// True for what stands for a `Var`.
inline bool is_cell(const Allocate &allocate) {
  return allocate.scope == Scope::Local && allocate.extents.empty();
}

} // namespace heddle::ir
