#include "Backends/OpenClC/Operations.h"

#include "IR/OpTable.h"
#include "Support/Fail.h"

namespace heddle::codegen::clc {
namespace {

using ir::Op;
using Operands = std::vector<Code>;

bool is_test(Op op) { return info(op).rule == ir::TypeRule::Test; }
bool is_rounding(Op op) {
  return op == Op::Round || op == Op::Trunc || op == Op::Ceil || op == Op::Floor;
}

Code boolean_operation(Op op, const Operands &x) {
  if (is_rounding(op)) return x[0];
  if (op == Op::Not) return prefix("!", x[0]);
  return infix(x[0], operator_of(op == Op::Min ? Op::And : op == Op::Max ? Op::Or : op), x[1]);
}

Code integer_operation(Helpers &helpers, Op op, DType type, const Operands &x) {
  std::string_view name = info(op).name;
  if (is_rounding(op) || (op == Op::Abs && !is_signed(type))) return x[0];
  if (is_test(op) || op == Op::And || op == Op::Or || op == Op::Xor)
    return infix(x[0], operator_of(op), x[1]);
  if (op == Op::Not)
    return bits(type) < 32 ? converted(type, prefix("~", x[0])) : prefix("~", x[0]);
  if ((type == u32 || type == u64) && (op == Op::Add || op == Op::Sub || op == Op::Mul))
    return infix(x[0], operator_of(op), x[1]);
  if (op == Op::Div || op == Op::Rem || op == Op::Shr)
    return helpers.call(concat(is_signed(type) ? "signed_" : "unsigned_", name), type, x);
  return helpers.call(name, type, x);
}

Code float_operation(Helpers &helpers, Op op, DType type, const Operands &x) {
  std::string_view name = info(op).name;
  if (std::string own = concat(type, '_', name); Helpers::has(own))
    return helpers.call(own, type, x);
  if (const char *symbol = operator_of(op)) return infix(x[0], symbol, x[1]);
  switch (op) {
  case Op::Neg: return prefix("-", x[0]);
  case Op::Abs: return call("fabs", x);
  case Op::Round: return call("rint", x);
  case Op::Min:
  case Op::Max: return helpers.call(concat("float_", name), type, x);
  case Op::FMin:
  case Op::FMax:
  case Op::Exp2:
  case Op::Log1p:
  case Op::Log2: return helpers.call(name, type, x);
  default: return call(name, x); // The built-in function has Heddle's name and meaning.
  }
}

Code short_float_operation(Helpers &helpers, Op op, DType type, const Operands &x) {
  const Code sign = {"0x8000"}, size = {"0x7fff"};
  if (op == Op::Neg) return infix(x[0], "^", sign);
  if (op == Op::Abs) return infix(x[0], "&", size);
  if (op == Op::CopySign) return infix(infix(x[0], "&", size), "|", infix(x[1], "&", sign));
  Operands wide = x;
  for (Code &operand : wide) operand = conversion(helpers, f32, type, operand);
  Code result = float_operation(helpers, op, f32, wide);
  return is_test(op) ? result : conversion(helpers, type, f32, result);
}

/// An f32 that rounds to the same 16-bit float as `x` does.
Code on_the_way_to(DType to, Helpers &helpers, DType from, const Code &x) {
  if (from == f64) return helpers.call("f64_to_odd", from, {x});
  // An integer that an f32 must round is beyond the range of an f16 anyway.
  if (is_float(from) || bits(from) < 32 || to == f16) return conversion(helpers, f32, from, x);
  return helpers.call(is_signed(from) ? "signed_to_odd" : "unsigned_to_odd", from, {x});
}

} // namespace

const char *operator_of(Op op) {
  switch (op) {
  case Op::Add: return "+";
  case Op::Sub: return "-";
  case Op::Mul: return "*";
  case Op::Div: return "/";
  case Op::Rem: return "%";
  case Op::And: return "&";
  case Op::Or: return "|";
  case Op::Xor: return "^";
  case Op::Shl: return "<<";
  case Op::Shr: return ">>";
  case Op::Eq: return "==";
  case Op::Ne: return "!=";
  case Op::Lt: return "<";
  case Op::Le: return "<=";
  default: return nullptr;
  }
}

Code operation(Helpers &helpers, Op op, DType type, const Operands &x) {
  if (info(op).stage != ir::OpStage::Core) internal_error(info(op).name, " has not been lowered");
  if (op == Op::Select) return conditional(x[0], x[1], x[2]);
  if (op == Op::Likely) return helpers.call("likely", type, x);
  if (type == boolean) return boolean_operation(op, x);
  if (is_integer(type)) return integer_operation(helpers, op, type, x);
  if (is_short_float(type)) return short_float_operation(helpers, op, type, x);
  return float_operation(helpers, op, type, x);
}

Code conversion(Helpers &helpers, DType to, DType from, const Code &x) {
  if (to == from) return x;
  if (is_short_float(from))
    return conversion(helpers, to, f32, helpers.call(concat(from, "_to_f32"), from, {x}));
  if (to == boolean) return infix(x, "!=", {"0"});
  if (is_short_float(to))
    return helpers.call(concat("f32_to_", to), to, {on_the_way_to(to, helpers, from, x)});
  if (is_float(from) && !is_float(to))
    return helpers.call(is_signed(to) ? "float_to_signed" : "float_to_unsigned", to, {x}, from);
  return converted(to, x);
}

Code to_word(DType word, DType type, const Code &value) {
  DType own = integer_type(bits(type), false);
  Code encoding = type == boolean ? value : reinterpreted(own, type, value);
  return own == word ? encoding : converted(word, encoding);
}

Code from_word(DType type, const Code &word) {
  DType own = integer_type(bits(type), false);
  if (type == boolean) return infix(converted(own, word), "!=", {"0"});
  if (type == f32 || type == f64) return reinterpreted(type, own, converted(own, word));
  return converted(type, word);
}

} // namespace heddle::codegen::clc
