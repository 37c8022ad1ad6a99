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

} // namespace heddle::detail
