// The comments that follow the function look like this:
//
//   // contract: off
//   // insert_barriers: off
//   // warp_size: 64
//   // risky_accesses: 1
//   // passes: unroll,vectorize
//   // chip: cpu:haswell wide gather scalar-tail
//   // call:
//   //   A: shape 2 3 strides -3 1 begins-at-guard values 0.5 -inf 0x7fc00001
//   //   k: values 7
#include "Case.h"

#include "IR/Evaluate.h"
#include "IR/Interface.h"
#include "Support/Fail.h"

#include <charconv>
#include <sstream>

namespace heddle::fuzz {
namespace {

using ir::Parameter;

std::string label_of(const Parameter &parameter) {
  return (parameter.memory ? parameter.memory.name() : parameter.variable.name()) + ':';
}

/// The type as which a parameter's values are written.
DType written_type(const Parameter &parameter) {
  DType type = parameter.memory ? parameter.memory.type().element : parameter.variable.dtype();
  return type == boolean ? u8 : type;
}

std::string value_text(DType type, Bits value) {
  if (!evaluate(ir::Op::IsNan, {boolean, type}, value)) return number_text(type, value);
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

std::string argument_text(const Parameter &parameter, const Argument &argument) {
  std::string text = "//   " + label_of(parameter);
  auto list = [&](std::string_view keyword, const std::vector<int64_t> &numbers) {
    if (!numbers.empty()) text += keyword;
    for (int64_t number : numbers) text += concat(' ', number);
  };
  list(" shape", argument.shape);
  list(" strides", argument.strides);
  text += argument.begins_at_guard ? " begins-at-guard values" : " values";
  for (Bits value : argument.values) text += ' ' + value_text(written_type(parameter), value);
  return text + '\n';
}

Bits parse_value(DType type, std::string_view word, const Location &at) {
  auto read = [&](auto number, size_t skip, auto... base) {
    const char *end = word.data() + word.size();
    auto [rest, error] = std::from_chars(word.data() + skip, end, number, base...);
    if (error != std::errc() || rest != end)
      fail(at, quote(word), " is not a number of type ", type);
    return to_bits(number);
  };
  if (word.starts_with("0x")) return wrap(type, read(Bits(), 2, 16));
  return with_type(type, [&]<class T>(T) {
    if constexpr (Number<T>)
      return read(std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>(), 0);
    else
      return cast_bits(type, f64, read(double(), 0));
  });
}

int parse_warp_size(std::string_view word, const Location &at) {
  auto lanes = int64_t(parse_value(i64, word, at));
  if (!is_warp_size(lanes))
    fail(at, "a warp has ", min_warp_size, " or ", max_warp_size, " lanes, not ", lanes);
  return int(lanes);
}

Argument parse_argument(const Parameter &parameter, std::istream &words, const Location &at) {
  Argument argument;
  std::string list;
  for (std::string word; words >> word;) {
    if (word == "shape" || word == "strides" || word == "values")
      list = word;
    else if (word == "begins-at-guard")
      argument.begins_at_guard = true;
    else if (list == "shape")
      argument.shape.push_back(parse_value(i64, word, at));
    else if (list == "strides")
      argument.strides.push_back(parse_value(i64, word, at));
    else if (list == "values")
      argument.values.push_back(parse_value(written_type(parameter), word, at));
    else
      fail(at, "expected shape, strides or values, not ", quote(word));
  }
  size_t rank = parameter.extents.size();
  if (argument.shape.size() != rank || argument.strides.size() != rank || argument.values.empty())
    fail(at, "this argument needs a value, and a shape and strides of rank ", rank);
  return argument;
}

} // namespace

std::string to_string(const Case &test) {
  std::string text = to_string(test.function) + '\n';
  if (!test.contract) text += "// contract: off\n";
  if (!test.insert_barriers) text += "// insert_barriers: off\n";
  if (test.warp_size != min_warp_size) text += concat("// warp_size: ", test.warp_size, '\n');
  if (test.risky_accesses > 0) text += concat("// risky_accesses: ", test.risky_accesses, '\n');
  if (!test.passes.empty()) text += concat("// passes: ", test.passes, '\n');
  if (test.chip) text += concat("// chip: ", test.chip->text(), '\n');
  for (const Call &call : test.calls) {
    text += call.is_long ? "// call: long\n" : "// call:\n";
    for (size_t i = 0; i < call.arguments.size(); ++i)
      text += argument_text(test.function.interface()->parameters[i], call.arguments[i]);
  }
  return text;
}

Case parse_case(std::string_view text, std::string_view file_name) {
  Case test{parse(text, file_name)};
  const std::vector<Parameter> &parameters = test.function.interface()->parameters;
  std::istringstream lines{std::string(text)};
  Location at(file_name, 0);

  // The words of the next line that is not blank, or none.
  auto next_line = [&](std::istringstream &words, std::string &label) {
    std::string line, slashes;
    while (slashes.empty() && std::getline(lines, line)) {
      at = at.at(at.line() + 1);
      label.clear();
      words = std::istringstream(line);
      if (words >> slashes && slashes == "//") words >> label;
    }
    return !slashes.empty();
  };

  std::istringstream words;
  for (std::string label; next_line(words, label);) {
    std::string word;
    words >> word;
    if (label == "contract:") test.contract = word != "off";
    if (label == "insert_barriers:") test.insert_barriers = word != "off";
    if (label == "warp_size:") test.warp_size = parse_warp_size(word, at);
    if (label == "risky_accesses:") test.risky_accesses = int(parse_value(u16, word, at));
    if (label == "passes:") test.passes = word;
    if (label == "chip:") {
      std::string rest;
      std::getline(words, rest);
      test.chip = ChipVariant::parse(word + rest, at);
    }
    if (label != "call:") continue;
    Call &call = test.calls.emplace_back(Call{.is_long = word == "long"});
    for (const Parameter &parameter : parameters) {
      if (!next_line(words, label) || label != label_of(parameter))
        fail(at, "expected the argument ", quote("// " + label_of(parameter)));
      call.arguments.push_back(parse_argument(parameter, words, at));
    }
  }
  if (test.calls.empty()) fail(at, "there is no '// call:' line, so nothing could be compared");
  return test;
}

} // namespace heddle::fuzz
