#include "Backends/OpenClC/Syntax.h"

#include "Support/Fail.h"

#include <charconv>

namespace heddle::codegen::clc {
namespace {

std::string hexadecimal(Bits value) {
  char digits[16];
  return concat("0x", std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr));
}

Code float_literal(DType type, Bits value) {
  if (is_short_float(type)) return {hexadecimal(value)};
  // A compiler for a device that flushes might read a subnormal's digits as zero.
  Bits all_ones = 2 * Bits(highest_exponent(type)) + 1;
  Bits exponent = (value >> fraction_bits(type)) & all_ones;
  bool is_zero = value << (65 - bits(type)) == 0;
  if (exponent == all_ones || (exponent == 0 && !is_zero))
    return {concat("as_", type_name(type), '(', hexadecimal(value), type == f32 ? "u)" : "UL)")};
  std::string text = number_text(type, value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return {concat(text, type == f32 ? "f" : ""), text[0] != '-'};
}

} // namespace

const char *type_name(DType type) {
  switch (type) {
  case boolean: return "bool";
  case i8: return "char";
  case i16: return "short";
  case i32: return "int";
  case i64: return "long";
  case u8: return "uchar";
  case u16:
  case f16:
  case bf16: return "ushort";
  case u32: return "uint";
  case u64: return "ulong";
  case f32: return "float";
  case f64: return "double";
  }
  internal_error("OpenCL C has no type for ", type);
}

Code literal(DType type, Bits value) {
  if (type == boolean) return {value ? "true" : "false"};
  if (is_float(type)) return float_literal(type, value);
  // C has no negative literals, and these two have no positive counterpart.
  if (is_signed(type) && bits(type) >= 32 && value == lowest_bits(type))
    return {type == i32 ? "INT_MIN" : "LONG_MIN"};
  std::string digits = number_text(type, value);
  const char *suffix = type == u32 ? "u" : type == i64 ? "L" : type == u64 ? "UL" : "";
  return {digits + suffix, digits[0] != '-'};
}

Code call(std::string_view function, const std::vector<Code> &arguments) {
  std::string list;
  for (const Code &argument : arguments) list += concat(list.empty() ? "" : ", ", argument.text);
  return {concat(function, '(', list, ')')};
}

Code reinterpreted(DType to, DType from, const Code &x) {
  if (to == from) return x;
  if (bits(to) < 32 || (!is_float(to) && !is_float(from))) return converted(to, x);
  return call(concat("as_", type_name(to)), {x});
}

std::string identifier_part(std::string_view name) {
  constexpr size_t max_length = 32;
  std::string kept;
  for (char c : name) {
    bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (is_letter || (!kept.empty() && c >= '0' && c <= '9'))
      kept += c;
    else if (!kept.empty() && kept.back() != '_')
      kept += '_';
    if (kept.size() == max_length) break;
  }
  if (kept.ends_with('_')) kept.pop_back();
  return kept.empty() ? "t" : kept;
}

std::string Names::make(std::string_view wanted) {
  std::string stem = identifier_part(wanted), name = stem;
  while (!namesakes_.try_emplace(name, 1).second) name = concat(stem, ++namesakes_[stem]);
  return name + '_';
}

} // namespace heddle::codegen::clc
