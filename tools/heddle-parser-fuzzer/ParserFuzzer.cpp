// The parser's libFuzzer target. A broken promise is an exception, which ends a fuzz run and fails
// the unit test that also calls this.
#include "Support/Fail.h"
#include "heddle/IR/Function.h"

#include <algorithm>
#include <cstdio>

namespace heddle {
namespace {

struct Outcome {
  bool parsed;
  std::string text; ///< The printed function, or the message.
  bool operator==(const Outcome &) const = default;
};

Outcome read(std::string_view text) {
  try {
    return {true, to_string(parse(text, "in"))};
  } catch (const detail::InternalError &) {
    throw;
  } catch (const Error &error) {
    return {false, error.what()};
  }
}

/// True if the message is one line, and blames a byte of the text or the end of one of its lines.
bool points_into(const std::string &message, std::string_view text) {
  int line = 0, column = 0, matched = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): both were printed from ints
  std::sscanf(message.c_str(), "in:%d:%d: error: %n", &line, &column, &matched);
  if (matched == 0 || line < 1 || column < 1 || message.find('\n') != std::string::npos)
    return false;
  for (; line > 1; --line) {
    size_t end = text.find('\n');
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + 1);
  }
  return size_t(column) <= std::min(text.find('\n'), text.size()) + 1;
}

std::string with_crlf(std::string_view text) {
  std::string result;
  for (char c : text) {
    if (c == '\n') result += '\r';
    result += c;
  }
  return result;
}

void check(std::string_view text) {
  Outcome outcome = read(text);
  auto require = [&](bool holds, const char *complaint) {
    if (!holds) throw std::logic_error(concat(complaint, ":\n", outcome.text));
  };
  if (outcome.parsed)
    require(read(outcome.text) == outcome, "this does not read back as itself");
  else
    require(points_into(outcome.text, text), "this message names no place in the text");
  if (text.find('\r') == std::string_view::npos)
    require(read(with_crlf(text)) == outcome, "with CRLF the outcome is not this");
}

} // namespace
} // namespace heddle

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  heddle::check({reinterpret_cast<const char *>(data), size});
  return 0;
}
