#include "Builder/Typing.h"

#include "Builder/NarrowTotals.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"

#include <algorithm>

namespace heddle::detail {
namespace {

using ir::Op;

/// Among the terms that `counts`, the type to which all the others convert.
template <class Counts> std::optional<DType> widest(std::span<const Term> terms, Counts counts) {
  for (const Term &candidate : terms) {
    auto converts = [&](const Term &other) {
      return !counts(other) || converts_implicitly(other.dtype(), candidate.dtype());
    };
    if (counts(candidate) && std::ranges::all_of(terms, converts)) return candidate.dtype();
  }
  return std::nullopt;
}

std::string_view spelling(Op op) {
  switch (op) {
  case Op::Add: return "'+'";
  case Op::Sub:
  case Op::Neg: return "'-'";
  case Op::Mul: return "'*'";
  case Op::Div: return "'/'";
  case Op::Rem: return "'%'";
  case Op::And: return "'&'";
  case Op::Or: return "'|'";
  case Op::Xor: return "'^'";
  case Op::Not: return "'~'";
  case Op::Shl: return "'<<'";
  case Op::Shr: return "'>>'";
  case Op::Eq:
  case Op::Ne:
  case Op::Lt:
  case Op::Le: return "a comparison";
  default: return ir::info(op).name;
  }
}

} // namespace

bool converts_implicitly(DType from, DType to) {
  if (from == to) return true;
  if (from == boolean || to == boolean) return false;
  if (is_float(from) != is_float(to))
    return is_float(to) && (!is_short_float(to) || bits(from) <= fraction_bits(to) + 1);
  return bits(from) < bits(to) && (is_signed(to) || !is_signed(from));
}

DType common_type(const Call &call, std::span<const Term> terms, std::string_view what) {
  auto is_value = [](const Term &term) { return !term.is_number; };
  if (std::ranges::none_of(terms, is_value))
    return widest(terms, [](const Term &) { return true; }).value_or(terms[0].dtype());

  auto is_floating = [](const Term &term) { return is_float(term.dtype()); };
  bool integers_only = std::ranges::all_of(
      terms, [](const Term &term) { return term.is_number || is_integer(term.dtype()); });
  if (integers_only && std::ranges::any_of(terms, is_floating)) return *widest(terms, is_floating);

  if (auto type = widest(terms, is_value)) return *type;
  std::string types;
  for (const Term &term : terms)
    if (is_value(term)) types += concat(types.empty() ? "" : " and ", term.dtype());
  call.fail(what, " mixes ", types, ", which do not convert implicitly; use cast");
}

ir::Expr convert(const Call &call, const Term &term, DType to) {
  DType from = term.dtype();
  if (from == to) return term.expr;
  if (!term.is_number) {
    if (!converts_implicitly(from, to))
      call.fail(from, " does not convert implicitly to ", to, "; write cast(", to, ", ...)");
    check_widening(call, term.expr, to);
    return ir::cast(to, term.expr);
  }
  if (auto converted = convert_number(to, from, term.expr.bits()))
    return ir::make_constant(to, *converted);
  std::string number = number_text(from, term.expr.bits());
  if (from == boolean || (is_float(from) && !is_float(to)))
    call.fail(from == boolean ? "the bool " : "the floating number ", number,
              " does not convert implicitly to ", to, "; write cast(", to, ", ...)");
  call.fail("the number ", number, " does not fit ", to);
}

ir::Expr convert_operand(const Call &call, Op op, const Term &term, DType to) {
  bool bitwise = op == Op::And || op == Op::Or || op == Op::Xor;
  if (bitwise && term.is_number && is_integer(to) && is_signed(term.dtype()))
    if (int64_t mask = ~ir::constant_int(term.expr).value_or(0);
        mask >= 0 && int(std::bit_width(uint64_t(mask))) <= bits(to))
      return ir::make_constant(to, ~mask);
  return convert(call, term, to);
}

ir::Expr as_condition(const Call &call, const Term &term) {
  if (!term.is_number && term.dtype() != boolean)
    call.fail("a condition must be a boolean, not ", term.dtype(),
              "; compare it with 0, or write cast(boolean, ...)");
  return convert(call, term, boolean);
}

ir::Expr as_condition(Call &call, const Operand &operand) {
  return as_condition(call, call.read(operand));
}

ir::Expr as_index(Call &call, const Operand &operand, std::string_view what) {
  Term term = call.read(operand);
  if (!is_integer(term.dtype()))
    call.fail(what, " must be an integer, not ", term.dtype(), "; write cast(i64, ...)");
  if (ir::is_constant(term.expr)) return convert(call, {term.expr, true}, i64);
  if (term.dtype() == i64) return term.expr;
  check_widening(call, term.expr, i64);
  return ir::cast(i64, term.expr);
}

Combiner combiner_for(const Call &call, Reduce kind) {
  switch (kind) {
  case Reduce::Sum: return {Op::Add, "Reduce::Sum"};
  case Reduce::Product: return {Op::Mul, "Reduce::Product"};
  case Reduce::Min: return {Op::Min, "Reduce::Min"};
  case Reduce::Max: return {Op::Max, "Reduce::Max"};
  case Reduce::And: return {Op::And, "Reduce::And"};
  case Reduce::Or: return {Op::Or, "Reduce::Or"};
  }
  call.fail(int(kind), " is not a Reduce");
}

void check_accepts(const Call &call, Op op, DType type, std::string_view what) {
  ir::TypeSet accepted = ir::info(op).accepts;
  if (contains(accepted, type)) return;
  std::string_view advice = "cast it to an integer";
  if (accepted == ir::TypeSet::Floats)
    advice = "cast it to f32 or f64";
  else if (accepted == ir::TypeSet::Numbers)
    advice = "cast it to a number";
  else if (is_float(type) && (op == Op::Rem || op == Op::FloorMod))
    advice = "the remainder of floats is fmod";
  else if (is_float(type) && (op == Op::FloorDiv || op == Op::CeilDiv))
    advice = "for floats, use floor or ceil of the quotient, and fmod for the remainder";
  call.fail(what, " does not take ", type, "; ", advice);
}

ir::Expr accumulated(const ir::Expr &term) {
  return is_short_float(term.dtype()) ? ir::cast(f32, term) : term;
}

ir::Expr operate(const Call &call, Op op, std::initializer_list<Term> list) {
  std::span<const Term> terms = list, unified = terms;
  ir::TypeRule rule = ir::info(op).rule;
  if (rule == ir::TypeRule::Select) unified = terms.subspan(1);
  if (rule == ir::TypeRule::Count) {
    unified = terms.first(1);
    if (!is_integer(terms[1].dtype()))
      call.fail("the right operand of ", spelling(op), " must be an integer, not ",
                terms[1].dtype(), "; use cast");
  }
  // A float function takes no integer value, not even beside a float.
  if (ir::info(op).accepts == ir::TypeSet::Floats)
    for (const Term &term : unified)
      if (!term.is_number) check_accepts(call, op, term.dtype(), spelling(op));
  DType type = common_type(call, unified, spelling(op));
  check_accepts(call, op, type, spelling(op));

  ir::Exprs operands;
  operands.reserve(terms.size());
  for (const Term &term : terms) {
    bool is_unified = &term >= unified.data() && &term <= &unified.back();
    ir::Expr operand = is_unified ? convert_operand(call, op, term, type) : term.expr;
    operands.push_back(shallow(call, operand));
  }
  return ir::fold(op, std::move(operands));
}

ir::Expr shallow(const Call &call, const ir::Expr &e) {
  if (e.depth() < ir::bind_depth) return e;
  if (call.has_builder()) {
    ir::Expr bound = call.let(e);
    pass_totals_on(call, e, bound);
    return bound;
  }
  // An inexact function of constants does not fold, and has no builder to bind its result in.
  constexpr int limit = ir::max_depth / 2;
  if (e.depth() >= limit)
    call.fail("a chain of operations on constants that holds an inexact function is more than ",
              limit, " long; start it from a b.var");
  return e;
}

} // namespace heddle::detail
