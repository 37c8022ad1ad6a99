#include "Support/Text.h"

namespace heddle::detail {
namespace {

constexpr std::string_view escaped_brace = "\\x7b";

void append_visibly(std::string &text, char c) {
  constexpr std::string_view digits = "0123456789abcdef";
  if (auto byte = static_cast<unsigned char>(c); byte < 0x20 || byte == 0x7f)
    text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
  else
    text += c;
}

} // namespace

std::string on_one_line(std::string_view name) {
  std::string text;
  for (char c : name) append_visibly(text, c);
  return text;
}

std::string quote(std::string_view name, char mark) {
  std::string text(1, mark);
  for (char c : name) {
    if (c == mark || c == '\\') text += '\\';
    append_visibly(text, c);
  }
  return text + mark;
}

std::string fill_in(std::string_view message, std::span<const int64_t> values) {
  if (values.empty()) return std::string(message);
  std::string text;
  auto replace = [&](std::string_view start, std::string_view with) {
    text += with;
    message.remove_prefix(start.size());
  };
  while (!message.empty()) {
    if (message.starts_with("{}") && !values.empty()) {
      replace("{}", concat(values.front()));
      values = values.subspan(1);
    } else if (message.starts_with(escaped_brace)) {
      replace(escaped_brace, "{");
    } else {
      // The second backslash of a pair starts no escape.
      std::string_view plain = message.substr(0, message.starts_with("\\\\") ? 2 : 1);
      replace(plain, plain);
    }
  }
  return text;
}

size_t count_blanks(std::string_view message) {
  size_t blanks = 0;
  for (size_t at = 0; (at = message.find("{}", at)) != std::string_view::npos; ++at) ++blanks;
  return blanks;
}

} // namespace heddle::detail
