#include "Support/Text.h"

namespace heddle::detail {

std::string quote(std::string_view name, char mark) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(1, mark);
  for (char c : name) {
    auto byte = static_cast<unsigned char>(c);
    if (c == mark || c == '\\')
      text += {'\\', c};
    else if (byte < 0x20 || byte == 0x7f)
      text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    else
      text += c;
  }
  return text + mark;
}

std::string fill_in(std::string_view message, std::span<const int64_t> values) {
  std::string text;
  for (int64_t value : values) {
    size_t blank = message.find("{}");
    if (blank == std::string_view::npos) break;
    text += concat(message.substr(0, blank), value);
    message.remove_prefix(blank + 2);
  }
  return text += message;
}

size_t count_blanks(std::string_view message) {
  size_t blanks = 0;
  for (size_t at = 0; (at = message.find("{}", at)) != std::string_view::npos; ++at) ++blanks;
  return blanks;
}

} // namespace heddle::detail
