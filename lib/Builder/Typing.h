// The types that operands take, and the implicit conversions that get them there.
#pragma once

#include "Builder/Call.h"
#include "heddle/Builder/IRBuilder.h"

#include <span>

namespace heddle::detail {

bool converts_implicitly(DType from, DType to);
/// The type in which these operands of `what` meet.
DType common_type(const Call &, std::span<const Term>, std::string_view what);
/// Converts a term to the type of an operand beside it, or of the place that it is stored to.
ir::Expr convert(const Call &, const Term &, DType to);
/// The same for an operand of an op. `&`, `|` and `^` take a negative number as its bits, so
/// `~mask` fits wherever `mask` has room.
ir::Expr convert_operand(const Call &, ir::Op, const Term &, DType to);

ir::Expr as_condition(const Call &, const Term &);
ir::Expr as_condition(Call &, const Operand &);
/// `what`, an index, an extent or a bound, as an i64.
ir::Expr as_index(Call &, const Operand &, std::string_view what);

struct Combiner {
  ir::Op op;
  std::string_view spelling;
};
Combiner combiner_for(const Call &, Reduce);

/// A term of a reduction in the type that it is combined in: f32 for a 16-bit float.
ir::Expr accumulated(const ir::Expr &term);

/// Refuses operands of a type that the op does not take. `what` is the user's name for it.
void check_accepts(const Call &, ir::Op, DType, std::string_view what);
/// Types the operands, and makes the operation. The op must not name its own type.
ir::Expr operate(const Call &, ir::Op, std::initializer_list<Term>);
/// `e`, or a variable bound to it if it is too deep to build on.
ir::Expr shallow(const Call &, const ir::Expr &e);

} // namespace heddle::detail
