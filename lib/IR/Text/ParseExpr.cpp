#include "IR/Text/ParseExpr.h"

#include "IR/Make.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

namespace heddle::ir {
namespace {

[[noreturn]] void fail_too_deep(const Location &at) {
  fail(at, "this expression is more than ", max_depth, " operations deep; bind a part with let");
}

/// The verifier would find these faults too, but knows only where the statement begins.
Expr checked_operation(const Location &at, Op op, Type type, Exprs operands) {
  if (!info(op).names_its_type() && std::ssize(operands) == info(op).arity)
    type = result_type(op, operands);
  if (auto error = type_error(op, type, operands)) fail(at, *error);
  Expr e = make_operation(op, type, std::move(operands));
  if (e.depth() > max_depth) fail_too_deep(at);
  return e;
}

} // namespace

Type ExprParser::type() {
  std::optional<Type> type = read_type(in_.peek_word());
  if (!type) in_.fail_expected("a type, such as i32 or f32x8");
  in_.word("a type");
  return *type;
}

Bits ExprParser::literal(DType type) {
  Location at = in_.here();
  std::string_view text = in_.literal();
  if (auto value = read_literal(type, text)) return *value;
  bool is_fraction = type == i64 && text.find('.') != std::string_view::npos;
  fail(at, excerpt(text), " is not a value of type ", type,
       is_fraction ? "; write a float with its type, as in f32(0.5)" : "");
}

Op ExprParser::op() {
  Location at = in_.here();
  std::string_view name = in_.word("an operation");
  if (auto op = op_named(name)) return *op;
  fail(at, "unknown operation ", excerpt(name));
}

void ExprParser::list(std::string_view open, std::string_view close,
                      const std::function<void()> &item) {
  in_.expect(open);
  if (in_.accept_below(close)) return;
  do {
    in_.skip_lines();
    item();
  } while (in_.accept(","));
  if (!in_.accept_below(close)) in_.fail_expected(concat("',' or ", quote(close)));
}

Exprs ExprParser::subscript() {
  Exprs exprs;
  if (in_.peek() == '[') list("[", "]", [&] { exprs.push_back(expr()); });
  return exprs;
}

std::pair<Memory, Exprs> ExprParser::array() {
  Name declared = name();
  in_.expect(":");
  Type element = type();
  Exprs extents = subscript();
  return {declare_memory(declared, element, int(extents.size())), extents};
}

Expr ExprParser::expr(int depth) {
  if (!in_.at_word_before("(<")) return leaf();
  if (auto type = read_type(in_.peek_word())) return typed_constant(*type);
  return operation(depth);
}

Expr ExprParser::operation(int depth) {
  Location at = in_.here();
  if (depth > max_depth) fail_too_deep(at);
  Op named = op();
  Type result;
  if (info(named).names_its_type()) {
    if (!in_.accept("<")) in_.fail_expected("the type of the result between '<' and '>'");
    result = type();
    in_.expect(">");
  }
  Exprs operands;
  list("(", ")", [&] { operands.push_back(expr(depth + 1)); });
  return checked_operation(at, named, result, std::move(operands));
}

Expr ExprParser::typed_constant(Type type) {
  if (type.is_vector())
    fail(in_.here(), "a constant is a scalar; write broadcast<", type, ">(...) for a vector");
  in_.word("a type");
  in_.expect("(");
  Bits value = literal(type.element);
  in_.expect(")");
  return make_constant(type.element, value);
}

Expr ExprParser::leaf() {
  char next = in_.peek();
  if (is_digit(next) || next == '-') return make_constant(i64, literal(i64));
  if (in_.accept("true")) return make_constant(boolean, 1);
  if (in_.accept("false")) return make_constant(boolean, 0);
  if (starts_word(next) || next == '"') return use<Expr>(" is memory; load from it to get a value");
  if (next != '$') in_.fail_expected("an expression");
  Location at = in_.here();
  std::string_view abbreviation = in_.abbreviation();
  auto found = abbreviations_.find(abbreviation);
  if (found == abbreviations_.end()) fail(at, excerpt(abbreviation), " is not defined above");
  return found->second;
}

void ExprParser::define_abbreviation() {
  Location at = in_.here();
  std::string_view abbreviation = in_.abbreviation();
  in_.expect("=");
  if (!abbreviations_.emplace(abbreviation, expr()).second)
    fail(at, excerpt(abbreviation), " is already defined");
}

ExprParser::Name ExprParser::name() {
  Name name{.location = in_.here()};
  name.text = in_.name();
  name.spelling = spell_name(name.text).append(in_.name_suffix());
  return name;
}

template <class Meaning> Meaning ExprParser::use(std::string_view complaint) {
  Name used = name();
  const Symbol *symbol = symbols_.find(used.spelling);
  if (!symbol) fail(used.location, "nothing named ", excerpt(used.spelling), " is visible here");
  if (const auto *meaning = std::get_if<Meaning>(&symbol->meaning)) return *meaning;
  fail(used.location, excerpt(used.spelling), complaint);
}

Memory ExprParser::memory() { return use<Memory>(" is a value, not memory"); }

void ExprParser::declare(const Name &name, std::variant<Expr, Memory> meaning) {
  if (const Symbol *earlier = symbols_.find(name.spelling))
    fail(name.location, excerpt(name.spelling), " is already declared, on line ", earlier->line);
  symbols_.set(name.spelling, {std::move(meaning), name.location.line()});
}

Expr ExprParser::declare_variable(const Name &name, Type type) {
  Expr variable = make_variable(name.text, type);
  declare(name, variable);
  return variable;
}

Memory ExprParser::declare_memory(const Name &name, Type type, int rank) {
  Memory memory = make_memory(name.text, type, rank);
  declare(name, memory);
  return memory;
}

} // namespace heddle::ir
