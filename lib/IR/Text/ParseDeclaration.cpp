#include "IR/Text/ParseDeclaration.h"

#include "IR/Make.h"
#include "Support/Fail.h"
#include "Support/Limits.h"

namespace heddle::ir {
namespace {

/// "T: i32 = [1, 2]"
Table parse_table(Scanner &in, ExprParser &read, const Location &at) {
  ExprParser::Name name = read.name();
  in.expect(":");
  Type type = read.type();
  in.expect("=");
  std::string elements;
  read.list("[", "]", [&] {
    Bits element = read.literal(type.element);
    elements.append(reinterpret_cast<const char *>(&element), bytes(type.element));
  });
  return {read.declare_memory(name, type, 1),
          std::make_shared<const std::string>(std::move(elements)), at};
}

} // namespace

bool parse_declaration(Scanner &in, ExprParser &read, Interface &interface) {
  Location at = in.here();
  if (in.accept("size")) {
    Expr variable = read.declare_variable(read.name(), i64);
    int64_t maximum = in.accept("max") ? int64_t(read.literal(i64)) : max_size;
    interface.sizes.push_back({variable, maximum, at});
  } else if (in.accept("scalar")) {
    ExprParser::Name name = read.name();
    in.expect(":");
    interface.parameters.push_back({.kind = Parameter::Kind::Scalar,
                                    .variable = read.declare_variable(name, read.type()),
                                    .location = at});
  } else if (bool is_input = in.accept("input"); is_input || in.accept("output")) {
    auto [memory, extents] = read.array();
    interface.parameters.push_back(
        {.kind = is_input ? Parameter::Kind::Input : Parameter::Kind::Output,
         .memory = memory,
         .extents = extents,
         .layout = in.accept(layout_keywords).value_or(Layout::Dense),
         .location = at});
  } else if (in.accept("table")) {
    interface.tables.push_back(parse_table(in, read, at));
  } else if (in.accept("warp_size")) {
    if (interface.warp_size) fail(at, "the warp size is declared twice");
    interface.warp_size = is_digit(in.peek()) ? make_constant(i64, read.literal(i64))
                                              : read.declare_variable(read.name(), i64);
  } else if (in.accept("on_gpu")) {
    if (interface.on_gpu) fail(at, "on_gpu is declared twice");
    interface.on_gpu = read.declare_variable(read.name(), boolean);
  } else {
    return false;
  }
  return true;
}

} // namespace heddle::ir
