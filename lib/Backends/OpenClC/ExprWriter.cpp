#include "Backends/OpenClC/ExprWriter.h"

#include "Backends/OpenClC/Operations.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <algorithm>
#include <cmath>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

/// A longer expression gets a line of its own.
constexpr size_t max_inline_length = 60;

/// The operand of a float `min` or `max` that is a constant with which one comparison is enough.
std::optional<size_t> plain_bound_of(const Expr &e) {
  if ((!e.is(Op::Min) && !e.is(Op::Max)) || (e.dtype() != f32 && e.dtype() != f64)) return {};
  for (size_t side : {0, 1})
    if (is_constant(e[side]) && (std::abs(real_value(e.dtype(), e[side].bits())) > 0 ||
                                 (e.is(Op::Max) && e[side].bits() == 0)))
      return side;
  return {};
}

} // namespace

void ExprWriter::count(const Expr &e) {
  if (is_operation(e) && ++uses_[e] == 1)
    for (const Expr &operand : e.operands()) count(operand);
}

Code ExprWriter::code(const Expr &e) {
  if (is_constant(e)) return literal(e.dtype(), e.bits());
  if (const Code *known = known_.find(e)) return *known;
  if (is_variable(e)) internal_error(quote(e.name()), " is not bound in its kernel");
  Code value = compute(e);
  return uses_[e] > 1 || value.text.size() > max_inline_length ? declare(e, value) : value;
}

Code ExprWriter::atom(const Expr &e) {
  Code value = code(e);
  return is_constant(e) || known_.find(e) ? value : declare(e, value);
}

Code ExprWriter::declare(const Expr &e, const Code &value) {
  Code name = {names_.make(e.name())};
  lines_.add("const ", type_name(e.dtype()), ' ', name.text, " = ", value.text, ';');
  bind(e, name);
  return name;
}

Code ExprWriter::compute(const Expr &e) {
  if (e.is(Op::Cast)) return conversion(helpers_, e.dtype(), e[0].dtype(), code(e[0]));
  if (e.is(Op::Bitcast)) return reinterpreted(e.dtype(), e[0].dtype(), code(e[0]));
  if (std::optional<size_t> side = plain_bound_of(e)) return bounded(e, *side);

  std::vector<Code> operands;
  operands.reserve(e.operands().size());
  for (const Expr &operand : e.operands()) operands.push_back(code(operand));
  if (means_the_same_in_c(e)) {
    Code plain = infix(operands[0], operator_of(e.op()), operands[1]);
    return bits(e.dtype()) < 32 ? converted(e.dtype(), plain) : plain;
  }
  if (!info(e.op()).is_exact())
    for (size_t i = 0; i < operands.size(); ++i)
      if (is_constant(e[i])) operands[i] = helpers_.call("hide", e.dtype(), {operands[i]});
  return operation(helpers_, e.op(), e.operands().back().dtype(), operands);
}

/// A sum or a product that cannot overflow also lets the driver's compiler widen and reorder it.
bool ExprWriter::means_the_same_in_c(const Expr &e) {
  if (!is_integer(e.dtype()) || !operator_of(e.op())) return false;
  Range x = ranges_.of(e[0]), y = ranges_.of(e[1]);
  DType computed_in = bits(e.dtype()) < 32 ? i32 : e.dtype();
  switch (e.op()) {
  case Op::Add: return Range{x.low + y.low, x.high + y.high}.fits(computed_in);
  case Op::Sub: return Range{x.low - y.high, x.high - y.low}.fits(computed_in);
  case Op::Mul: {
    if (computed_in == u64) return false; // The product of its bounds may not fit a WideInt.
    auto [low, high] =
        std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
    return Range{low, high}.fits(computed_in);
  }
  case Op::Div:
  case Op::Rem: return y.low > 0 || y.high < -1;
  // OpenCL C defines a shift of any value, but takes the count modulo the width.
  case Op::Shl:
  case Op::Shr: return y.within({0, bits(e.dtype()) - 1});
  default: return false;
  }
}

/// The comparison fails for a NaN, which is then the result. LLVM 15 may give either zero if both
/// are compared, so a sum settles the sign.
Code ExprWriter::bounded(const Expr &e, size_t side) {
  Code x = atom(e[1 - side]), bound = code(e[side]);
  Code chosen = conditional(infix(x, e.is(Op::Min) ? ">" : "<", bound), bound, x);
  return e[side].bits() == 0 ? infix(chosen, "+", bound) : chosen;
}

} // namespace heddle::codegen::clc
