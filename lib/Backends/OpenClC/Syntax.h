// The small pieces of OpenCL C: types, literals, operators and names.
#pragma once

#include "Support/Scalars.h"
#include "Support/Text.h"

#include <unordered_map>
#include <vector>

namespace heddle::codegen::clc {

/// An expression. Its type is that of its Heddle type, or the `int` that C promotes that to.
struct Code {
  std::string text;
  bool is_primary = true; ///< It needs no parentheses as an operand.

  std::string operand() const { return is_primary ? text : concat('(', text, ')'); }
};

/// A 16-bit float is held as its bits, in a `ushort`.
const char *type_name(DType);
/// A boolean takes a byte in memory.
inline const char *stored_type_name(DType type) { return type_name(type == boolean ? u8 : type); }

Code literal(DType, Bits);
Code call(std::string_view function, const std::vector<Code> &arguments);
inline Code prefix(std::string_view op, const Code &x) { return {concat(op, x.operand()), false}; }
inline Code infix(const Code &x, std::string_view op, const Code &y) {
  return {concat(x.operand(), ' ', op, ' ', y.operand()), false};
}
inline Code conditional(const Code &test, const Code &x, const Code &y) {
  return {concat(test.operand(), " ? ", x.operand(), " : ", y.operand()), false};
}
/// A cast binds more tightly than any operator that is applied to it here.
inline Code converted(DType to, const Code &x) {
  return {concat('(', type_name(to), ')', x.operand())};
}
/// The same bits as another number of that width.
Code reinterpreted(DType to, DType from, const Code &);

/// What can be kept of a user's name in an identifier or a comment. It starts with a letter.
std::string identifier_part(std::string_view name);

/// Makes identifiers that are unique in a kernel.
class Names {
public:
  /// It ends in an underscore, as no keyword, built-in, helper or ordinary macro does.
  std::string make(std::string_view wanted);

private:
  std::unordered_map<std::string, int> namesakes_;
};

/// Lines of code.
class Lines {
public:
  template <class... Parts> void add(const Parts &...parts) {
    text_.append(2 * depth_, ' ');
    text_ += concat(parts..., '\n');
  }
  void indent(int by) { depth_ += by; }
  int depth() const { return depth_; }
  const std::string &text() const { return text_; }

private:
  std::string text_;
  int depth_ = 1;
};

} // namespace heddle::codegen::clc
